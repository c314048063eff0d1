import { createWorkQueueHandler, createWorkQueuePage } from 'workqueue';
import { answerAction, cancelSelected, newTab, press, refresh, sees, showsJobs, tick } from '../support/browser.ts';
import { listen } from '../support/listen.ts';
import { browserTest } from '../support/needs.ts';
import { startHost } from '../support/platform.ts';

const TABLE = 'Queued jobs';

/** A host with sessions in cookies. It wants each session's own CSRF token on every POST, and sends strangers to sign in. */
async function startSignInHost() {
  const host = await startHost();
  const sessions = new Map([
    ['first', { workspaceId: 'red', token: 'token-1', mayManage: true }],
    ['second', { workspaceId: 'blue', token: '</script>token-2', mayManage: false, mayRead: (id) => id === 'red' }],
  ]);
  const sessionOf = (cookie) => sessions.get(cookie?.replace('session=', ''));
  const graphql = createWorkQueueHandler({
    queue: host.queue,
    viewer: ({ headers }) => sessionOf(headers.get('cookie')),
    loadIncidents: () => [],
  });
  const page = createWorkQueuePage({
    actionsUrl: '/actions',
    headers: async ({ headers }) => ({ 'x-csrf-token': sessionOf(headers.cookie).token }),
  });
  const origin = await listen((request, response) => {
    const session = sessionOf(request.headers.cookie);
    if (request.url === '/sign-in')
      return response.writeHead(200, { 'content-type': 'text/html' }).end('<h1>Sign in</h1>');
    if (!session) return response.writeHead(302, { location: '/sign-in' }).end();
    if (request.method === 'GET') return page(request, response);
    if (request.headers['x-csrf-token'] !== session.token) return response.writeHead(403).end('Bad token');
    if (request.url === '/graphql') return graphql(request, response);
    if (!session.mayManage) return response.writeHead(403).end(JSON.stringify({ error: 'You may only look.' }));
    return answerAction(host, request, response);
  });
  async function visit(session, url) {
    const tab = await newTab();
    await tab.context().addCookies([{ name: 'session', value: session, url: origin }]);
    await tab.goto(url);
    return tab;
  }
  return { host, sessions, origin, visit };
}

browserTest('under a host with sign-in: two home workspaces, a CSRF header, a 403 and an expired session', async () => {
  const { host, sessions, origin, visit } = await startSignInHost();
  const [red, otherRed, blue] = await host.enqueueMany(['red', 'red', 'blue'].map((workspaceId) => ({ workspaceId })));
  const first = await visit('first', `${origin}/queue?tab=backlog`);
  await showsJobs(first, TABLE, [red, otherRed]);
  const second = await visit('second', `${origin}/queue?tab=backlog`);
  await showsJobs(second, TABLE, [blue]);

  // A copied address or link shows a colleague the same workspace, or says that they may not see it.
  const blueAddress = second.url();
  for (const address of [first.url(), await first.getByRole('link', { name: 'Backlog' }).getAttribute('href')]) {
    await second.goto(address);
    await showsJobs(second, TABLE, [red, otherRed]);
  }
  await sees(await visit('first', blueAddress), 'There is no workspace "blue" that you may read.');

  await tick(second, red);
  await cancelSelected(second);
  await sees(second, `Cancelling job #${red} did not work. You may only look.`);
  await tick(first, red);
  await cancelSelected(first);
  await showsJobs(first, TABLE, [otherRed]);

  sessions.get('second').token = 'renewed';
  await refresh(second);
  await sees(second, 'The server refused (HTTP 403). If your sign-in has changed, reload the page.');

  sessions.delete('first');
  await first.getByRole('button', { name: /^Undo/ }).click();
  await sees(first, `Undoing the cancel of job #${red} did not work. You are signed out.`);
  await refresh(first);
  await first.getByRole('alert').getByText('You are signed out.').waitFor();
  await press(first, 'Reload');
  await first.getByRole('heading', { name: 'Sign in' }).waitFor();
  expect(await host.getJob(red, 'red')).toMatchObject({ state: 'cancelled' });
});

browserTest('it works at an address with a user and password, and puts neither into its links', async () => {
  const { host, origin, visit } = await startSignInHost();
  const jobId = await host.enqueue({ workspaceId: 'red' });
  const page = await visit('first', `${origin.replace('//', '//user:secret@')}/queue`);

  await page.getByRole('link', { name: 'Backlog' }).click();
  await tick(page, jobId);
  await press(page, 'Promote');
  await host.until(jobId, { priority: 'HIGH' }, 'red');
  expect(await page.locator('a').evaluateAll((links) => links.map(({ href }) => href).join())).not.toContain('secret');
});

test('a page with a token is never stored, and wrong options are refused', async () => {
  const origin = await listen(createWorkQueuePage({ headers: () => ({ 'x-csrf-token': 'one' }) }));
  expect((await fetch(origin)).headers.get('cache-control')).toBe('no-store');
  expect(() => createWorkQueuePage({ actionsUrl: '/actions', actions: ['retry'] })).toThrow('must be one of promote');
  expect(() => createWorkQueuePage({ actions: ['pause'] })).toThrow('must have "actionsUrl" beside "actions"');
});
