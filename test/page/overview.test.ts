import { gzipSync } from 'node:zlib';
import { cellsOf, mountPage, newTab, openPage, press, sees, settled, showsJobs } from '../support/browser.ts';
import { browserTest } from '../support/needs.ts';
import { HOME, startHost } from '../support/platform.ts';
import { eventually, inMinutes, times } from '../support/waiting.ts';

const headersOf = (page, table) => page.locator(`table[aria-label="${table}"] th`).allInnerTexts();

browserTest(
  'the first screen shows each type and its dead jobs from one request, with nothing that changes a job',
  async () => {
    const host = await startHost();
    host.addIncident({ id: 'inc-1', title: 'Checkout is slow', url: '/incidents/1' });
    const dead = await host.runUntilDead([{ incidentId: 'deleted' }, { incidentId: 'inc-1' }]);
    const [due] = await host.enqueueMany([{ type: 'runbook' }, { type: 'runbook', runAt: inMinutes(9) }]);
    await host.age([...dead, due], '5 hours');
    const page = await openPage(host, '', { hasActions: true });

    expect(await headersOf(page, 'By type')).toEqual([
      'Type',
      'Queued',
      'Processing',
      'Dead',
      'Oldest waiting',
      'Health',
      'Last hour',
    ]);
    expect(await cellsOf(page, 'By type')).toEqual([
      [
        'runbook',
        '2',
        '0',
        '0',
        '5h',
        'No workers 1 job is due, the oldest for 5 hours, and no worker is taking this type.',
        '',
      ],
      ['task', '0', '0', '2', '—', 'Needs attention 2 dead jobs have not been retried.', ''],
    ]);
    await page.getByRole('img', { name: 'Last hour: 0 jobs completed, 2 attempts failed' }).waitFor();
    expect(await headersOf(page, 'Dead jobs')).toEqual(['Type', 'Incident', 'Attempts', 'Last error', 'Failed']);
    expect(await cellsOf(page, 'Dead jobs')).toEqual([
      ['task #2', 'Checkout is slow', '1', 'It failed', '5h ago'],
      ['task #1', 'No incident', '1', 'It failed', '5h ago'],
    ]);
    expect(await page.getByRole('link', { name: 'Checkout is slow' }).getAttribute('href')).toBe('/incidents/1');
    expect(await page.getByText('5h ago').first().getAttribute('title')).toMatch(/\d{4}.*\d:\d\d:\d\d/);
    await sees(page, /Read at \d/);

    expect(page.requests.map((url) => new URL(url).pathname)).toEqual(['/admin/queue', '/graphql']);
    expect(await page.getByRole('button', { name: /retry|edit|delete|cancel/i }).count()).toBe(0);
    const response = await fetch(page.url());
    expect([response.headers.get('content-encoding'), gzipSync(await response.text()).length < 60_000]).toEqual([
      'gzip',
      true,
    ]);
  },
);

browserTest('it never updates by itself, and Refresh reloads the counts and restarts the dead list', async () => {
  const host = await startHost();
  const older = (await host.runUntilDead(times(60, () => ({})))).toReversed();
  const page = await newTab();
  await page.clock.install();
  await page.goto(await mountPage(host));
  await showsJobs(page, 'Dead jobs', older.slice(0, 50));
  const [newest] = await host.runUntilDead([{}]);
  await press(page, 'Load more');
  await showsJobs(page, 'Dead jobs', older);
  expect(await page.getByRole('button', { name: 'Load more' }).count()).toBe(0);

  const requests = page.requests.length;
  await page.clock.runFor(600_000);
  expect([page.requests.length, (await cellsOf(page, 'By type'))[0][3]]).toEqual([requests, '60']);

  await press(page, 'Refresh');
  await showsJobs(page, 'Dead jobs', [newest, ...older.slice(0, 49)]);
  expect((await cellsOf(page, 'By type'))[0][3]).toBe('61');
});

browserTest('search, causes and type filter the dead jobs, and live in the URL', async () => {
  const host = await startHost();
  const [slow, refused, other] = await host.runUntilDead([
    { error: new Error('Too slow') },
    { error: new Error('Refused') },
    { type: 'other', error: new Error('Odd') },
  ]);
  const page = await openPage(host);

  await page.getByRole('searchbox', { name: 'Search dead jobs' }).fill(' SLOW ');
  await showsJobs(page, 'Dead jobs', [slow]);
  await page.reload();
  await showsJobs(page, 'Dead jobs', [slow]);
  await page.getByRole('button', { name: /Refused/ }).click();
  await sees(page, 'No dead job matches these filters.');
  await page.getByRole('searchbox').fill('');
  await showsJobs(page, 'Dead jobs', [refused]);
  await press(page, 'Show every cause');
  await page.getByRole('combobox', { name: 'Type' }).selectOption('other');
  await showsJobs(page, 'Dead jobs', [other]);
  await page.goBack();
  await page.goBack();
  await showsJobs(page, 'Dead jobs', [refused]);
});

browserTest('HTML stays text, a long error expands, and only web addresses are linked', async () => {
  const host = await startHost();
  const html = '<img src=x onerror="throw 1"><script>throw 2</script>';
  const urls = ['javascript:alert(1)', ' JaVa\nScript:alert(1)', 'data:text/html,x', 'https://example.com/1', '../2'];
  for (const url of urls) host.addIncident({ id: url, title: html, url });
  await host.runUntilDead(
    urls.map((incidentId) => ({
      incidentId,
      type: html,
      description: html,
      error: new Error(`${html} ${'long '.repeat(100)}END`),
    })),
  );
  const page = await openPage(host);

  const [[name, incident, , error]] = await cellsOf(page, 'Dead jobs');
  for (const text of [name, incident, error]) expect(text).toContain(html);
  expect(await page.locator('main img, main script').count()).toBe(0);
  expect(
    await page.locator('td.incident a').evaluateAll((links) => links.map((link) => link.getAttribute('href'))),
  ).toEqual(['../2', 'https://example.com/1']);
  expect(error).not.toContain('END');
  await page.getByRole('button', { name: 'Show more' }).first().click();
  await eventually(async () => expect((await cellsOf(page, 'Dead jobs'))[0][3]).toContain('END'));
});

browserTest('an unavailable incident never reads "No incident", and a retry shows how it went', async () => {
  const host = await startHost();
  const [jobId] = await host.runUntilDead([{ incidentId: 'inc-1' }, {}]);
  await host.queue.retry({ workspaceId: HOME, jobId, requestedBy: 'user-1', confirm() {} });
  host.loadIncidents = () => Promise.reject(new Error('away'));
  const page = await openPage(host);

  expect((await cellsOf(page, 'Dead jobs')).map((cells) => cells[1])).toEqual(['No incident', 'Incident unavailable']);
  await sees(page, 'Retried by user-1; the new job is queued');
  await page.getByRole('link', { name: 'Backlog' }).click();
  await sees(page, 'Running 0 / 0');
  await settled(page);
  expect((await cellsOf(page, 'Queued jobs'))[0]).toContain('Incident unavailable');
});
