import {
  cellsOf,
  holdNext,
  mountPage,
  newTab,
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
import { eventually, gate, times } from '../support/waiting.ts';

const TABLE = 'Queued jobs';
const BACKLOG = '?tab=backlog';
const STALE = 'What is shown is from the last read that worked.';

const rowOf = (page, jobId) => page.locator('tbody tr').filter({ has: page.getByText(`#${jobId}`, { exact: true }) });
const topOf = async (page, jobId) => Math.round((await rowOf(page, jobId).boundingBox()).y);

async function expectAt(page, jobId, top) {
  expect(Math.abs((await topOf(page, jobId)) - top)).toBeLessThanOrEqual(2);
}

/** Scrolls a row to the middle, and gives its place once the page has heard of the scroll. */
async function centre(page, jobId) {
  await rowOf(page, jobId).evaluate((row) => row.scrollIntoView({ block: 'center' }));
  await eventually(async () => expect(await page.evaluate(() => history.state.scroll?.y === scrollY)).toBe(true));
  return topOf(page, jobId);
}

browserTest('a refresh reads down to the last row shown, and keeps the place with no scroll anchoring', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany(times(150, () => ({})));
  const page = await openPage(host, BACKLOG, { hasActions: true });
  expect(await page.evaluate(() => getComputedStyle(document.documentElement).overflowAnchor)).toBe('none');
  await press(page, 'Load more');
  await showsJobs(page, TABLE, ids.slice(0, 100));
  for (const id of ids.slice(97, 100)) await tick(page, id);
  const top = await centre(page, ids[85]);

  const urgent = await host.enqueueMany(times(20, () => ({ priority: 'CRITICAL' })));
  await refresh(page);
  await showsJobs(page, TABLE, [...urgent, ...ids.slice(0, 100)]);
  await sees(page, '3 jobs selected.');
  await expectAt(page, ids[85], top);

  // More than a page of the API arrives, the last row goes, and a row in view moves to the top.
  const flood = await host.enqueueMany(times(600, () => ({ priority: 'HIGH' })));
  await host.queue.cancel({ workspaceId: HOME, jobIds: [ids[99]] });
  await host.queue.promote({ workspaceId: HOME, jobIds: [ids[80]], to: 'CRITICAL' });
  await refresh(page);
  await showsJobs(page, TABLE, [ids[80], ...urgent, ...flood, ...ids.slice(0, 80), ...ids.slice(81, 99)]);
  await sees(page, '2 jobs selected.');
  await sees(page, 'Showing 719 of 769');
  await expectAt(page, ids[85], top);
});

browserTest('a listed job that has started between two reads leaves in its real state', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany([{ maxAttempts: 1 }, {}, { type: 'other' }]);
  const page = await openPage(host, BACKLOG, { hasClock: true });
  await page.clock.pauseAt(Date.now() + 5000);
  await host.queue.runDue({
    handlers: { task: ({ jobId }) => jobId === ids[0] && Promise.reject(new Error('It failed')) },
  });
  await refresh(page);

  await eventually(async () =>
    expect((await cellsOf(page, TABLE)).map((cells) => cells[2])).toEqual(['Dead', 'Completed', 'No worker']),
  );
  expect(await rowOf(page, ids[0]).getAttribute('class')).toBe('leaving');
});

browserTest(
  'the warning of a failed read stays until those figures are read again, and a read under way shows',
  async () => {
    const host = await startHost();
    await host.runUntilDead(
      times(60, () => ({})),
      10,
    );
    const page = await openPage(host);
    const failing = await holdNext(page, 'query Overview');
    await press(page, 'Refresh');
    await (await failing()).abort();
    await sees(page, STALE);

    await press(page, 'Load more');
    await sees(page, 'Showing 60 of 60');
    await sees(page, 'Not up to date');
    const hanging = await holdNext(page, 'query Overview');
    await press(page, 'Try again');
    await hanging();
    await sees(page, 'Reading…');
    await sees(page, STALE);

    await (await hanging()).continue();
    await settled(page);
    expect(await page.getByText(/Reading…|Not up to date|could not be read/).count()).toBe(0);
  },
);

browserTest('after Load more, all rows and totals go by one clock', async () => {
  const host = await startHost();
  const dead = await host.runUntilDead(
    times(60, () => ({ type: 'doomed' })),
    10,
  );
  const queued = await host.enqueueMany(times(60, () => ({})));
  await host.age([...dead, ...queued], '2 hours');
  const [overview, backlog] = [await openPage(host), await openPage(host, BACKLOG, { hasClock: true })];
  await backlog.clock.fastForward(10_000);
  await host.runUntilDead([{ type: 'doomed' }]);
  await host.enqueue();
  await host.age(queued, '3 hours');
  const ages = async (page, table) => [
    ...new Set((await cellsOf(page, table)).slice(0, 60).map((cells) => cells.at(-1))),
  ];

  // The first screen keeps its read, and adds older rows to it.
  await press(overview, 'Load more');
  await sees(overview, 'Showing 60 of 60');
  expect([(await cellsOf(overview, 'By type'))[0][3], await ages(overview, 'Dead jobs')]).toEqual(['60', ['2h ago']]);
  // The backlog is read again as a whole.
  await press(backlog, 'Load more');
  await sees(backlog, 'Showing 61 of 61');
  await sees(backlog, '61 queued');
  expect(await ages(backlog, TABLE)).toEqual(['5h ago']);
});

browserTest('pages and place are kept when Load more fails, and after Back from an incident or a job', async () => {
  const host = await startHost();
  host.addIncident({ id: 'inc-1', title: 'Checkout is slow', url: '/incidents/1' });
  await host.runUntilDead(
    times(160, () => ({ incidentId: 'inc-1' })),
    20,
  );
  const ids = await host.ids('deadJobs(first: 160)');
  const page = await openPage(host);
  await press(page, 'Load more');
  await showsJobs(page, 'Dead jobs', ids.slice(0, 100));
  const more = await holdNext(page, 'MoreDeadJobs');
  await press(page, 'Load more');
  await (await more()).abort();
  await sees(page, 'The next rows could not be read.');
  expect(await page.getByText(STALE).count()).toBe(0);
  await press(page, 'Load more');
  await showsJobs(page, 'Dead jobs', ids.slice(0, 150));

  const top = await centre(page, ids[120]);
  for (const [link, heading] of [
    ['Checkout is slow', 'An incident'],
    [`task #${ids[120]}`, `Job #${ids[120]}`],
  ]) {
    await rowOf(page, ids[120]).getByRole('link', { name: link }).click();
    await page.getByRole('heading', { name: heading }).waitFor();
    await host.runUntilDead([{}, {}]);
    await page.goBack();
    await rowOf(page, ids[149]).waitFor();
    await expectAt(page, ids[120], top);
  }
  expect(await page.evaluate(() => JSON.stringify(history.state))).not.toMatch(/It failed|Checkout/);
});

browserTest('the jobs of a worker that has stopped answering are shown as stopped, not as active', async () => {
  const host = await startHost();
  const held = gate();
  const ids = await host.enqueueMany(times(3, () => ({})));
  await host.startWorker({ handlers: { task: held.handler }, concurrency: { task: 3 }, leaseMs: 3_600_000 });
  await held.reach(3);
  // Its next heartbeat is a quarter of an hour away.
  await host.sql`UPDATE workqueue.workers SET lease_ends_at = now() - interval '1 second'`;
  const page = await openPage(host, '?tab=health');

  const figure = page.locator('.figures .card.alarming');
  expect((await figure.innerText()).replace(/\s+/g, ' ')).toBe(
    'Workers active 0 of 0 slots 3 jobs stopped: no answer from the worker',
  );
  await page.getByRole('link', { name: 'Backlog' }).click();
  await sees(page, 'Running 0 / 0 · 0 queued · 3 stopped');
  await page.getByRole('link', { name: 'Work queue' }).click();
  await sees(page, 'with 0 jobs running (and 3 jobs whose worker has stopped answering)');
  expect((await cellsOf(page, 'By type'))[0][2]).toBe('0 3 stopped');
  await page.goto(`${page.url()}&job=${ids[0]}`);
  await page.getByText('Stopped', { exact: true }).waitFor();
});

browserTest('when slots are free and rows say "Workers full", the bar says why', async () => {
  const host = await startHost();
  const held = gate();
  await host.enqueueMany([{}, {}]);
  await host.startWorker({ handlers: { task: held.handler, spare() {} }, concurrency: { spare: 6 } });
  await held.reach(1);
  const page = await openPage(host, BACKLOG);

  expect((await cellsOf(page, TABLE))[0]).toContain('Workers full');
  await page.locator('.capacity.warn').getByText('6 slots free, but not for task (its own slots are full)').waitFor();
});

browserTest('a page that was left open says how old its read is', async () => {
  const page = await openPage(await startHost(), '', { hasClock: true });
  await sees(page, /Read at \d/);
  await page.clock.fastForward('26:00:00');
  await page.locator('time.warn').getByText('Read 1d 2h ago').waitFor();
  await refresh(page);
  await sees(page, /Read at \d/);
});

browserTest('on a phone, neither the bar nor an error covers Load more or a heading', async () => {
  const host = await startHost();
  await host.enqueueMany(times(60, () => ({})));
  const page = await newTab({ viewport: { width: 360, height: 640 }, hasTouch: true });
  await page.goto(`${await mountPage(host, { hasActions: true })}${BACKLOG}`);
  await page.getByRole('checkbox', { name: 'Select all loaded jobs' }).check();
  await page.route('**/graphql', (route) => route.abort());
  await refresh(page);
  await sees(page, STALE);
  const isUncovered = (locator) =>
    locator.evaluate((element) => {
      const { x, y, height } = element.getBoundingClientRect();
      return [y + 2, y + height - 2].every((at) => element.contains(document.elementFromPoint(x + 12, at)));
    });

  await page.evaluate(() => scrollTo(0, document.documentElement.scrollHeight));
  expect(await isUncovered(page.getByRole('button', { name: 'Load more' }))).toBe(true);
  const heading = page.getByRole('heading', { name: TABLE });
  await page.evaluate(() => document.getElementById('queued').scrollIntoView());
  expect(await isUncovered(heading)).toBe(true);
  const lastBox = page.getByRole('checkbox').last();
  await lastBox.focus();
  expect(await isUncovered(lastBox)).toBe(true);
});
