import {
  ALL_ACTIONS,
  accessibilityFaults,
  cancelSelected,
  cellsOf,
  mountPage,
  newTab,
  openPage,
  press,
  sees,
  settled,
} from '../support/browser.ts';
import { browserTest } from '../support/needs.ts';
import { HOME, startHost } from '../support/platform.ts';
import { eventually, gate, inMinutes, times } from '../support/waiting.ts';

const EMPTY = {
  '': ['Nothing is queued, running or dead.', 'No job has been given up on.'],
  '?tab=backlog': ['Nothing is queued.'],
  '?tab=health': ['Nothing is running.', 'No worker is running.', 'No job is awaiting a retry.'],
  '?tab=finished': ['No finished job is kept.'],
  '?tab=schedules': ['Nothing is scheduled to recur.'],
  '?job=1': ['This workspace has no such job. Finished and dead jobs are removed after a time. Open the work queue'],
};

async function busyHost() {
  const host = await startHost({ types: { task: { backoffMs: () => 3_600_000 } } });
  host.addIncident({ id: 'inc-1', title: 'Checkout is slow', url: '/incidents/1' });
  const about = { incidentId: 'inc-1', workflowId: 'deploy', error: new Error(`Unbroken${'x'.repeat(300)}`) };
  await host.runUntilDead([about]);
  await host.failOnce(
    times(52, () => ({ ...about, maxAttempts: 5 })),
    52,
  );
  const held = gate();
  await host.enqueueMany([
    { description: 'Read the traces' },
    { priority: 'CRITICAL', agent: 'gone' },
    { priority: 'HIGH', type: 'other' },
  ]);
  await host.startWorker({ agent: 'edge', handlers: { task: held.handler }, concurrency: { task: 2 } });
  await held.reach(1);
  return host;
}

for (const [search, emptyTexts] of Object.entries(EMPTY)) {
  browserTest(`loading, failed and empty look different on the screen "${search}"`, async () => {
    const host = await startHost();
    const page = await newTab();
    const shown = () => page.locator('.empty').allInnerTexts();
    const pending = [];
    await page.route('**/graphql', (route) => pending.push(route));
    await page.goto(`${await mountPage(host)}${search}`);
    await eventually(async () => expect(await shown()).toEqual(emptyTexts.map(() => 'Loading…')));

    const answer = async (how) =>
      how(await eventually(() => pending.shift() ?? Promise.reject(new Error('No request yet.'))));
    for (const [how, message] of [
      [(route) => route.abort(), 'The server did not answer.'],
      [(route) => route.fulfill({ status: 502, body: '<html>' }), 'HTTP 502'],
      [
        (route) =>
          route.fulfill({
            json: { data: { workQueue: null }, errors: [{ message: 'Sign in first.', path: ['workQueue'] }] },
          }),
        'Sign in first.',
      ],
    ]) {
      await answer(how);
      await page.getByRole('alert').getByText(message).waitFor();
      expect(await shown()).toEqual(emptyTexts.map(() => 'Not available.'));
      await press(page, 'Try again');
    }
    await answer((route) => route.continue());
    await eventually(async () => expect(await shown()).toEqual(emptyTexts));
    expect(await page.getByRole('alert').count()).toBe(0);

    await press(page, 'Refresh');
    await answer((route) => route.abort());
    await sees(page, 'What is shown is from the last read that worked.');
  });
}

browserTest('Health shows five figures, active work, workers and the attempts that remain', async () => {
  const page = await openPage(await busyHost(), '?tab=health');

  const figures = await page.locator('.figures .card').allInnerTexts();
  expect(figures.map((text) => text.split('\n').slice(0, 2).join(' '))).toEqual([
    'Workers active 1',
    'Queued 54',
    'Awaiting retry 52',
    'Dead 1',
    expect.stringMatching(/^Queue latency \d/),
  ]);
  expect(await cellsOf(page, 'Active work')).toEqual([
    ['task #54 Read the traces', 'No incident', 'edge', '', '1', expect.stringMatching(/^\d+ ?m?s$/)],
  ]);
  expect((await cellsOf(page, 'Workers'))[0].slice(0, 4)).toEqual(['edge', 'Taking jobs', 'task', '2']);
  expect((await cellsOf(page, 'Awaiting retry'))[0].slice(3)).toEqual(['4', expect.stringMatching(/^in (59m|1h)$/)]);
  await press(page, 'Load more');
  await sees(page, 'Showing 52 of 52');
});

browserTest('the first four figures open their lists, and the tabs work by keyboard', async () => {
  const page = await openPage(await busyHost(), '?tab=health', { viewport: { width: 1280, height: 500 } });
  for (const [figure, list] of [
    ['Workers active', 'Active work'],
    ['Queued', 'Queued jobs'],
    ['Awaiting retry', 'Awaiting retry'],
    ['Dead', 'Dead jobs'],
  ]) {
    await page
      .locator('.figures')
      .getByRole('link', { name: new RegExp(`^${figure} \\d`) })
      .click();
    await page.getByRole('table', { name: list }).waitFor();
    await eventually(async () => {
      const { y } = await page.getByRole('heading', { name: list }).boundingBox();
      expect(y >= 0 && y < 500).toBe(true);
    });
    await page.goBack();
  }

  await page.goto(page.url().replace(/\?.*/, ''));
  await settled(page);
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  await page.getByRole('heading', { name: 'Backlog' }).waitFor();
  expect(new URL(page.url()).search).toBe('?workspace=home&tab=backlog');
});

for (const [colorScheme, width] of [
  ['light', 1280],
  ['dark', 1280],
  ['light', 360],
  ['dark', 1020],
]) {
  browserTest(`axe finds nothing, and nothing overflows, in ${colorScheme} at ${width} pixels`, async () => {
    const host = await busyHost();
    host.viewer = { workspaceId: HOME, mayReadAll: true };
    await host.queue.pause({
      workspaceId: HOME,
      type: 'other',
      reason: `Unbroken${'y'.repeat(200)}`,
      until: inMinutes(90),
    });
    await host.queue.schedule({ workspaceId: HOME, key: 'poll', type: 'other', everyMs: 60_000 });
    await host.queue.cancel({ workspaceId: HOME, jobIds: ['2'] });
    const page = await openPage(host, '', {
      actions: ALL_ACTIONS,
      colorScheme,
      viewport: { width, height: 800 },
    });
    const brightness = await page.evaluate(() =>
      Number(getComputedStyle(document.documentElement).backgroundColor.match(/\d+/)[0]),
    );
    expect(brightness > 128).toBe(colorScheme === 'light');

    async function check() {
      await settled(page);
      expect(await accessibilityFaults(page)).toEqual([]);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
    }
    async function open(link, heading) {
      await link.click();
      await page.getByRole('heading', { name: heading, level: 1 }).waitFor();
      await check();
    }
    const tab = (name) => open(page.getByRole('navigation').getByRole('link', { name }), name);

    for (const name of ['Health', 'Finished', 'Schedules', 'Workspaces', 'Work queue']) await tab(name);
    await open(page.getByRole('link', { name: 'task #1', exact: true }), 'Job #1');
    await tab('Backlog');
    await page.getByRole('checkbox').nth(1).check();
    await cancelSelected(page);
    await sees(page, 'Cancelled 1 job.');
    await settled(page);
    await page.getByRole('checkbox', { name: 'Select all loaded jobs' }).check();
    await check();
    await press(page, 'Pause…');
    await check();
  });
}
