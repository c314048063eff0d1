import { RetryLater } from 'workqueue';
import { ALL_ACTIONS, cellsOf, openPage, press, sees, showsJobs } from '../support/browser.ts';
import { browserTest } from '../support/needs.ts';
import { HOME, NO_BACKOFF, startHost } from '../support/platform.ts';
import { eventually, gate, inMinutes, times } from '../support/waiting.ts';

const tidy = (text) => text.replace(/\s+/g, ' ').trim();
const linesOf = async (page, name) =>
  (await page.getByRole('list', { name }).getByRole('listitem').allInnerTexts()).map(tidy);

async function factsOf(page) {
  await page.locator('.facts').waitFor();
  const [labels, values] = await Promise.all(['dt', 'dd'].map((tag) => page.locator(`.facts ${tag}`).allInnerTexts()));
  return Object.fromEntries(labels.map((label, index) => [label, tidy(values[index])]));
}

browserTest("a dead job's view has its facts, each attempt with its whole error, and who retried it", async () => {
  const host = await startHost(NO_BACKOFF);
  host.addIncident({ id: 'inc-1', title: 'Checkout is slow', url: '/incidents/1' });
  const jobId = await host.enqueue({
    description: 'Read <b>logs</b>',
    incidentId: 'inc-1',
    workflowId: 'deploy',
    maxAttempts: 2,
  });
  const long = `Second ${'long '.repeat(600)}END`;
  const errors = [new Error('First'), new RetryLater(0), new Error(long)];
  await host.queue.runDue({ handlers: { task: () => Promise.reject(errors.shift()) } });
  const retry = await host.queue.retry({ workspaceId: HOME, jobId, requestedBy: 'user-1', confirm() {} });
  const page = await openPage(host, '', { actions: ALL_ACTIONS });
  await page.getByRole('link', { name: `task #${jobId}` }).click();

  expect(await factsOf(page)).toMatchObject({
    Description: 'Read <b>logs</b>',
    Retry: expect.stringContaining('Retried by user-1; the new job is queued'),
    Incident: 'Checkout is slow',
    Workflow: 'deploy',
    Attempts: '3 started',
  });
  expect(await linesOf(page, 'Attempts')).toEqual([
    expect.stringMatching(new RegExp(`^Attempt 3 Failed Started .* ${long}$`)),
    expect.stringMatching(/^Attempt 2 Postponed .*does not count as a failure\.$/),
    expect.stringMatching(/^Attempt 1 Failed .* First$/),
  ]);
  expect(await page.getByRole('button').allInnerTexts()).toEqual(['Refresh']);

  await page.getByRole('link', { name: 'the new job' }).click();
  await page.reload();
  await page.getByRole('heading', { name: `Job #${retry.jobId}` }).waitFor();
  expect((await factsOf(page))['Why it waits']).toBe('It is due, but no worker that may take it is running.');
  await sees(page, 'No attempt has ended yet.');
});

browserTest("a job's cause shows the other types and all the incidents that it has hit", async () => {
  const host = await startHost();
  const incidents = times(25, (index) => `inc-${index}`);
  for (const id of incidents) host.addIncident({ id, title: `Title ${id}` });
  const [dead] = await host.runUntilDead(
    incidents.map((incidentId) => ({ incidentId })),
    10,
  );
  const [failing] = await host.failOnce([{ type: 'mail', incidentId: 'inc-3' }]);
  const page = await openPage(host, `?job=%23${dead}`);

  expect(await linesOf(page, 'What this cause has hit')).toEqual([
    'It failed',
    expect.stringMatching(/^task: 25 dead jobs in 25 incidents (Title inc-\d+,? ){10}and 15 more$/),
    'mail: 1 job awaiting retry in 1 incident Title inc-3',
  ]);
  await page.getByRole('link', { name: '15 more' }).click();
  await eventually(async () =>
    expect((await linesOf(page, 'What this cause has hit'))[1].match(/Title/g)).toHaveLength(25),
  );
  await page.getByRole('link', { name: '1 job awaiting retry' }).click();
  await showsJobs(page, 'Queued jobs', [failing]);

  host.loadIncidents = () => Promise.reject(new Error('away'));
  await page.getByRole('link', { name: `mail #${failing}` }).click();
  await sees(page, 'The incidents cannot be looked up right now.');
});

browserTest(
  'a running job shows its progress and can be aborted and queued again, and a held one shows what holds it',
  async () => {
    const host = await startHost({ types: { task: { maxRunningPerWorkspace: 1 } } });
    const held = gate();
    const [running, waiting] = await host.enqueueMany([{}, {}]);
    function task(job, context) {
      context.progress('3 of 9 sources read');
      return held.handler(job, context);
    }
    await host.startWorker({ agent: 'edge', handlers: { task }, concurrency: { task: 2 }, leaseMs: 8000 });
    await eventually(async () =>
      expect(JSON.stringify(await host.read('processingJobs { nodes { progress } }'))).toContain('3 of 9'),
    );
    const limit = 'Limited task is at its limit of 1 running job in a workspace.';
    for (const search of ['', '?tab=backlog', '?tab=health', `?job=${waiting}`])
      expect(await linesOf(await openPage(host, search), 'Pauses and limits')).toEqual([limit]);

    await host.queue.pause({ workspaceId: HOME, reason: 'Maintenance' });
    const paused = await openPage(host, `?job=${waiting}`);
    expect((await factsOf(paused))['Why it waits']).toBe('It is due, but a pause holds it.');
    expect((await linesOf(paused, 'Pauses and limits'))[0]).toMatch(
      /^Paused All work: Maintenance .*until it is unpaused/,
    );

    const page = await openPage(host, `?job=${running}`, { actions: ALL_ACTIONS });
    expect(await factsOf(page)).toMatchObject({ Progress: '3 of 9 sources read', Worker: 'edge' });
    await press(page, 'Abort');
    await press(page.getByRole('dialog'), 'Abort the job');
    await host.until(running, 'cancelled');
    await press(page, 'Refresh');
    await press(page, 'Queue again');
    await host.until(running, 'queued');
  },
);

browserTest('an outage is the first thing on the first screen, and a stray failure is not', async () => {
  const host = await startHost();
  await host.failOnce([{ type: 'mail', error: new Error('One address was refused') }]);
  const headings = async () => (await openPage(host)).locator('h2').allInnerTexts();
  expect(await headings()).toEqual(['By type', 'Awaiting retry', 'Dead jobs']);

  const ids = await host.failOnce(times(3, (index) => ({ incidentId: `inc-${index}`, error: new Error('HTTP 503') })));
  expect(await headings()).toEqual(['Failing now', 'By type', 'Dead jobs']);
  const page = await openPage(host);
  expect((await page.locator('.cause.failing').allInnerTexts()).map(tidy)).toEqual(['3 HTTP 503 task · 3 incidents']);
  await page.locator('.cause.failing').click();
  await sees(page, 'Only task jobs with the cause HTTP 503');
  expect((await cellsOf(page, 'Queued jobs')).map(([name]) => name).sort()).toEqual(ids.map((id) => `task #${id}`));
});

browserTest('schedules show how they recur, their next run and their outstanding job', async () => {
  const host = await startHost();
  const schedule = (key, rest) => host.queue.schedule({ workspaceId: HOME, key, type: 'poll', ...rest });
  await schedule('alerts', { everyMs: 5_400_000 });
  await schedule('late', { cron: '0 2 * * *' });
  await schedule('nightly', { cron: '0 2 * * *', timeZone: 'Europe/Berlin' });
  await host.sql`UPDATE workqueue.schedules SET next_run_at = now() - interval '3 hours' WHERE key = 'late'`;
  await host.queue.pause({ workspaceId: HOME, type: 'unrelated', until: inMinutes(5) });
  const page = await openPage(host, '?tab=schedules');

  expect(await cellsOf(page, 'Schedules')).toEqual([
    [
      'alerts',
      'poll',
      'Every 1h 30m',
      expect.stringMatching(/^in [12]h .*\d{4}/),
      expect.stringMatching(/^#1 No worker/),
    ],
    ['late', 'poll', '0 2 * * * UTC', 'Overdue It was due 3h ago.', 'None'],
    ['nightly', 'poll', '0 2 * * * Europe/Berlin', expect.stringMatching(/\d{4}/), 'None'],
  ]);
  expect(await page.getByText('unrelated').count()).toBe(0);
});

browserTest(
  'staff see the workspaces that need attention first and can switch, and others are not offered that',
  async () => {
    const host = await startHost();
    await host.runUntilDead([{ workspaceId: 'troubled' }]);
    await host.enqueueMany([
      { workspaceId: 'stuck' },
      ...times(55, (index) => ({ workspaceId: `calm-${index}`, runAt: inMinutes(90) })),
    ]);
    expect(await (await openPage(host)).getByRole('link', { name: 'Workspaces' }).count()).toBe(0);
    host.viewer = { workspaceId: HOME, mayReadAll: true };
    const page = await openPage(host);
    await page.getByRole('link', { name: 'Workspaces' }).click();

    await sees(page, 'These are the first 50.');
    expect((await cellsOf(page, 'Workspaces')).slice(0, 3).map((cells) => `${cells[0]} ${cells.at(-1)}`)).toEqual([
      expect.stringMatching(/^stuck No workers task 1 job is due/),
      'troubled Needs attention task 1 dead job has not been retried.',
      'calm-0 Healthy',
    ]);
    await page.getByRole('link', { name: 'Show up to 500' }).click();
    await eventually(async () => expect(await cellsOf(page, 'Workspaces')).toHaveLength(57));
    await page.getByRole('link', { name: 'troubled' }).click();
    await showsJobs(page, 'Dead jobs', ['1']);
    await page.getByRole('link', { name: 'Workspaces' }).click();
    await page.getByRole('searchbox', { name: 'Workspace id' }).fill(' stuck ');
    await press(page, 'Open');
    await page.getByRole('link', { name: 'Backlog' }).click();
    await showsJobs(page, 'Queued jobs', ['2']);
  },
);

browserTest('the views hold with 60 types that share a cause, in a workspace among many', async () => {
  const host = await startHost();
  for (const index of times(12, Number)) host.addIncident({ id: `inc-${index}`, title: `Title ${index}` });
  const [dead] = await host.runUntilDead([
    ...times(12, (index) => ({ incidentId: `inc-${index}` })),
    ...times(60, (index) => ({ type: `type-${index}`, incidentId: 'inc-0' })),
  ]);
  await host.enqueueMany(times(510, (index) => ({ workspaceId: `calm-${index}`, runAt: inMinutes(90) })));
  host.viewer = { workspaceId: HOME, mayReadAll: true };

  const page = await openPage(host, `?job=${dead}`);
  await page.getByRole('link', { name: '2 more' }).click();
  await eventually(async () =>
    expect((await linesOf(page, 'What this cause has hit'))[1].match(/Title/g)).toHaveLength(12),
  );
  expect(await linesOf(page, 'What this cause has hit')).toHaveLength(62);
  expect(await cellsOf(await openPage(host, '?tab=workspaces&show=all'), 'Workspaces')).toHaveLength(500);
  expect(await cellsOf(await openPage(host), 'By type')).toHaveLength(61);
});
