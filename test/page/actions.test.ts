import {
  ALL_ACTIONS,
  cancelSelected,
  cellsOf,
  doubleClick,
  holdNext,
  openPage,
  press,
  refresh,
  sees,
  settled,
  showsJobs,
  tick,
} from '../support/browser.ts';
import { browserTest } from '../support/needs.ts';
import { HOME, startHost } from '../support/platform.ts';
import { eventually, gate, inMinutes, sleep, times } from '../support/waiting.ts';

const TABLE = 'Queued jobs';
const BACKLOG = '?tab=backlog';
const ACTIONS = { hasActions: true };
const LONG_BACKOFF = { types: { task: { backoffMs: () => 3_600_000 } } };

const jobsIn = (host, ids) => Promise.all(ids.map((id) => host.getJob(id)));
const statesOf = async (host, ids) => (await jobsIn(host, ids)).map(({ state }) => state);
const undoButton = (page) => page.getByRole('button', { name: /^Undo/ });

async function selectAll(page, jobs) {
  await page.getByRole('checkbox', { name: 'Select all loaded jobs' }).check();
  await press(page, `Select all ${jobs} matching jobs`);
}

browserTest('Undo restores exactly what its cancel changed: jobs that ran meanwhile keep their backoff', async () => {
  const host = await startHost(LONG_BACKOFF);
  const ids = await host.enqueueMany(times(117, (index) => (index < 3 ? {} : { runAt: inMinutes(90) })));
  const page = await openPage(host, BACKLOG, ACTIONS);
  await selectAll(page, 117);
  await sees(page, '117 jobs selected.');

  const cancel = await holdNext(page, '"cancel"');
  await cancelSelected(page);
  const sent = await cancel();
  const held = gate();
  const task = (job, context) => held.handler(job, context).then(() => Promise.reject(new Error('It failed')));
  await host.startWorker({ handlers: { task }, concurrency: { task: 3 } });
  await held.reach(3);
  const scheduled = await jobsIn(host, ids.slice(3));
  await sent.continue();
  await sees(page, 'Cancelled 114 jobs. 3 had moved on');
  for (const job of held.started) job.finish();
  const backingOff = await Promise.all(ids.slice(0, 3).map((id) => host.until(id, 'queued')));

  await press(page, 'Undo the cancel of 114 jobs');
  await sees(page, 'Undo queued 114 jobs again.');
  expect(await jobsIn(host, ids)).toEqual([...backingOff, ...scheduled]);
  expect(await undoButton(page).count()).toBe(0);
});

browserTest("an Undo that is sent again changes nothing, and never reverses a colleague's cancel", async () => {
  const host = await startHost();
  const ids = await host.enqueueMany(times(2, () => ({ runAt: inMinutes(90) })));
  const before = await host.getJob(ids[0]);
  const page = await openPage(host, BACKLOG, ACTIONS);
  await page.getByRole('checkbox', { name: 'Select all loaded jobs' }).check();
  await cancelSelected(page);
  const undo = await holdNext(page, '"resume"');
  await undoButton(page).click();
  await (await undo()).fetch();
  await (await undo()).abort();
  await sees(page, 'Undoing the cancel of 2 jobs may have gone through.');

  const colleague = await openPage(host, BACKLOG, ACTIONS);
  await tick(colleague, ids[1]);
  await cancelSelected(colleague);
  await sees(colleague, 'Cancelled 1 job.');
  await undoButton(page).click();
  await sees(page, 'Undo queued 0 jobs again.');
  expect(await jobsIn(host, ids)).toEqual([before, expect.objectContaining({ state: 'cancelled' })]);
});

browserTest('Undo outlives other actions and tabs, and cancelled jobs can be queued again from Finished', async () => {
  const host = await startHost();
  const done = await host.enqueue({ type: 'other' });
  await host.queue.runDue({ handlers: { other() {} } });
  const ids = await host.enqueueMany(times(63, () => ({ runAt: inMinutes(90) })));
  await host.queue.cancel({ workspaceId: HOME, jobIds: ids.slice(3) });
  const page = await openPage(host, BACKLOG, ACTIONS);
  await tick(page, ids[0]);
  await cancelSelected(page);
  await showsJobs(page, TABLE, ids.slice(1, 3));
  await tick(page, ids[1]);
  await press(page, 'Promote');
  await sees(page, 'Promoted 1 job.');

  await page.getByRole('link', { name: 'Finished' }).click();
  await sees(page, 'Showing 50 of 62');
  await press(page, `Undo the cancel of job #${ids[0]}`);
  await sees(page, 'Showing 50 of 61');
  await page.getByRole('combobox', { name: 'Outcome' }).selectOption('Cancelled');
  await sees(page, 'Showing 50 of 60');
  await selectAll(page, 60);
  await sees(page, '60 jobs selected.');
  // A colleague is quicker with one. Resuming it once more would start it at once.
  await host.queue.resume({ workspaceId: HOME, jobIds: [ids[3]] });
  await press(page, 'Queue again');
  await sees(page, 'Resumed 59 jobs.');
  expect((await jobsIn(host, ids)).filter(({ state, runAt }) => state !== 'queued' || runAt < new Date())).toEqual([]);

  await page.getByRole('combobox', { name: 'Outcome' }).selectOption('All outcomes');
  await showsJobs(page, 'Finished jobs', [done]);
  expect(await page.locator('tbody').getByRole('checkbox').count()).toBe(0);
});

for (const [fate, answer] of [
  ['is lost', (route) => route.abort()],
  ['is a 504', (route) => route.fulfill({ status: 504, body: '<html>' })],
]) {
  browserTest(
    `when a cancel's reply ${fate}, the page says that it may have gone through, reads again and offers Undo`,
    async () => {
      const host = await startHost();
      const ids = await host.enqueueMany([{}, {}]);
      const page = await openPage(host, BACKLOG, ACTIONS);
      const cancel = await holdNext(page, '"cancel"');
      await tick(page, ids[0]);
      await cancelSelected(page);
      await (await cancel()).fetch();
      await answer(await cancel());

      await sees(page, `Cancelling job #${ids[0]} may have gone through.`);
      await showsJobs(page, TABLE, [ids[1]]);
      await undoButton(page).click();
      await showsJobs(page, TABLE, ids);
    },
  );
}

browserTest(
  'a cancel that is confirmed during a promote follows it, and a later failure leaves its Undo apart',
  async () => {
    const host = await startHost();
    const ids = await host.enqueueMany([{}, {}]);
    const page = await openPage(host, BACKLOG, ACTIONS);
    const promote = await holdNext(page, '"promote"');
    await tick(page, ids[0]);
    await press(page, 'Promote');
    await promote();
    await cancelSelected(page);
    await sees(page, `Cancelling job #${ids[0]}…`);
    await (await promote()).continue();
    await host.until(ids[0], { state: 'cancelled', priority: 'HIGH' });
    await showsJobs(page, TABLE, [ids[1]]);

    await page.route('**/actions', (route) => route.fulfill({ status: 403, json: { error: 'Not yours.' } }));
    await tick(page, ids[1]);
    await press(page, 'Promote');
    await sees(page, 'Not yours.');
    const reports = await page.locator('.reports p').allInnerTexts();
    expect(reports.map((text) => text.replace(/\s+/g, ' '))).toEqual([
      `Promoting job #${ids[1]} did not work. Not yours. Dismiss`,
      `Cancelled 1 job. Undo the cancel of job #${ids[0]} Dismiss`,
    ]);
    await sees(page, '1 job selected.');
  },
);

browserTest('a double click is one click, and so is a second one while the first is under way', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany(times(30, () => ({ priority: 'LOW' })));
  const page = await openPage(host, BACKLOG, ACTIONS);
  const button = page.getByRole('button', { name: 'Promote', exact: true });
  const promote = await holdNext(page, '"promote"');
  await tick(page, ids[0]);
  await button.click();
  await sleep(700);
  await button.click();
  await (await promote()).continue();
  await sees(page, 'Promoted 1 job.');
  await settled(page);

  await tick(page, ids[1]);
  await page.evaluate(() =>
    document.body.addEventListener('click', () => (globalThis.clicks = (globalThis.clicks ?? 0) + 1)),
  );
  await doubleClick(page, button);
  await host.until(ids[1], { priority: 'NORMAL' });
  await sees(page, 'Promoted 1 job.');
  expect(await page.evaluate(() => globalThis.clicks)).toBe(1);
  expect((await jobsIn(host, ids.slice(0, 2))).map(({ priority }) => priority)).toEqual(['NORMAL', 'NORMAL']);
});

browserTest('an action touches only what the filter covers, whether or not the page has seen a job leave', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany(times(4, () => ({ priority: 'HIGH' })));
  const page = await openPage(host, `${BACKLOG}&priority=HIGH`, ACTIONS);
  const move = (action, jobId) => host.queue[action]({ workspaceId: HOME, jobIds: [jobId] });
  for (const id of ids.slice(0, 3)) await tick(page, id);

  await move('demote', ids[0]);
  await refresh(page);
  await sees(page, '2 jobs selected.');
  await move('promote', ids[0]);
  await refresh(page);
  await move('demote', ids[1]);
  await cancelSelected(page);
  await sees(page, 'Cancelled 1 job. 1 had moved on');
  expect(await statesOf(host, ids)).toEqual(['queued', 'queued', 'cancelled', 'queued']);
});

browserTest(
  'Select All drops jobs that leave the filter, and its late reply selects nothing under another',
  async () => {
    const host = await startHost();
    const ids = await host.enqueueMany([...times(60, () => ({ priority: 'HIGH' })), { priority: 'LOW' }]);
    const page = await openPage(host, `${BACKLOG}&priority=HIGH`, ACTIONS);
    await selectAll(page, 60);
    await sees(page, '60 jobs selected.');
    await host.queue.demote({ workspaceId: HOME, jobIds: [ids[59]] });
    await refresh(page);
    await sees(page, '59 jobs selected.');
    await press(page, 'Clear selection');

    const late = await holdNext(page, 'allJobIds');
    await selectAll(page, 59);
    const request = await late();
    await page.getByRole('combobox', { name: 'Priority' }).selectOption('Low');
    await showsJobs(page, TABLE, [ids[60]]);
    await request.continue();
    await (await request.request().response()).finished();
    await tick(page, ids[60]);
    await sees(page, '1 job selected.');
  },
);

browserTest('Resume on a row that a colleague has just cancelled does not reverse their cancel', async () => {
  const host = await startHost();
  const jobId = await host.enqueue({ runAt: inMinutes(90) });
  for (const search of [BACKLOG, `${BACKLOG}&ids=${jobId}`]) {
    const page = await openPage(host, search, ACTIONS);
    await tick(page, jobId);
    await host.queue.cancel({ workspaceId: HOME, jobIds: [jobId] });
    await press(page, 'Resume');
    await sees(page, 'Resumed 0 jobs.');
    expect(await host.queue.resume({ workspaceId: HOME, jobIds: [jobId] })).toEqual({ changed: 1 });
  }
});

browserTest("clearing a workflow's jobs keeps to the other filters", async () => {
  const host = await startHost();
  const ids = await host.enqueueMany(['HIGH', 'HIGH', 'LOW'].map((priority) => ({ priority, workflowId: 'deploy' })));
  const page = await openPage(host, `${BACKLOG}&workflow=deploy&priority=HIGH`, ACTIONS);

  await sees(page, 'has 2 queued and 0 awaiting retry that match the other filters');
  await press(page, 'Clear 2 queued');
  await press(page.getByRole('dialog'), 'Cancel 2 jobs');
  await sees(page, 'Cancelled 2 jobs.');
  expect(await statesOf(host, ids)).toEqual(['cancelled', 'cancelled', 'queued']);
});

browserTest('by keyboard, the focus stays after a cancel, and Undo is the next stop', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany(times(3, () => ({})));
  const page = await openPage(host, BACKLOG, ACTIONS);
  const focused = () => page.evaluate(() => `${document.activeElement.tagName} ${document.activeElement.className}`);
  await page.getByRole('checkbox', { name: `Select job ${ids[0]}` }).press('Space');
  await page.getByRole('button', { name: 'Cancel', exact: true }).press('Enter');
  await page.getByRole('dialog').waitFor();
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
  await showsJobs(page, TABLE, ids.slice(1));

  expect(await focused()).toBe('DIV dock');
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
  await showsJobs(page, TABLE, ids);
  expect(await focused()).toBe('DIV dock');
});

async function hostWithWorkHeld() {
  const host = await startHost();
  const held = gate();
  const [running] = await host.enqueueMany([{}, { type: 'import' }]);
  await host.startWorker({ handlers: { task: held.handler } });
  await held.reach(1);
  await host.queue.pause({ workspaceId: HOME, type: 'mail' });
  await host.queue.pause({ allWorkspaces: true, type: 'billing' });
  return { host, running };
}

browserTest('pause, unpause and abort are not offered unless the host names them', async () => {
  const { host, running } = await hostWithWorkHeld();
  for (const search of [BACKLOG, '?tab=health', `?job=${running}`]) {
    const page = await openPage(host, search, ACTIONS);
    expect(await page.getByRole('button', { name: /pause|abort/i }).count()).toBe(0);
  }
  const overview = await openPage(host, '', { actions: ALL_ACTIONS });
  await sees(overview, 'billing, in every workspace');
  expect(await overview.getByRole('button', { name: /pause|abort/i }).count()).toBe(0);
  const onlyPausing = await openPage(host, BACKLOG, { actions: ['pause'] });
  expect(await onlyPausing.getByRole('checkbox').count()).toBe(0);
});

browserTest("work is paused and unpaused, and a running job is aborted, through the host's route", async () => {
  const { host, running } = await hostWithWorkHeld();
  const page = await openPage(host, BACKLOG, { actions: ALL_ACTIONS });

  await press(page, 'Pause…');
  await page.getByLabel('What').selectOption('import');
  await page.getByLabel('How long').selectOption('1 hour');
  await page.getByLabel('Reason').fill(' <b>Provider</b> is down ');
  await press(page.getByRole('dialog'), 'Pause');
  await sees(page, 'import: <b>Provider</b> is down');
  await sees(page, 'Ends in 1h');
  expect((await cellsOf(page, TABLE))[0]).toContain('Paused');
  expect(await page.getByRole('button', { name: 'Unpause billing' }).count()).toBe(0);
  await press(page, 'Unpause import');
  await sees(page, 'Unpaused import.');
  expect((await host.read('pauses { type }')).pauses).toEqual([{ type: 'billing' }, { type: 'mail' }]);

  await page.getByRole('link', { name: 'Health' }).click();
  await press(page, `Abort job ${running}`);
  await press(page.getByRole('dialog'), 'Abort the job');
  await sees(page, 'Aborted 1 job.');
  await eventually(async () => expect(await statesOf(host, [running])).toEqual(['cancelled']));
});
