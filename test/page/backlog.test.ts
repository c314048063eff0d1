import { cellsOf, mountPage, newTab, openPage, press, sees, settled, showsJobs } from '../support/browser.ts';
import { browserTest } from '../support/needs.ts';
import { HOME, startHost } from '../support/platform.ts';
import { eventually, gate, inMinutes, times } from '../support/waiting.ts';

const TABLE = 'Queued jobs';
const BACKLOG = '?tab=backlog';
const ACTIONS = { hasActions: true };
const queued = (host, filter) => host.queue.count({ workspaceId: HOME, filter });

browserTest('the bar fills with running jobs alone, and each job says why it waits, in priority order', async () => {
  const host = await startHost();
  const held = gate();
  await host.enqueue();
  await host.startWorker({
    agent: 'edge',
    handlers: { task: held.handler, spare: held.handler },
    concurrency: { spare: 3 },
  });
  await held.reach(1);
  await (await host.startWorker({ agent: 'leaving', handlers: { task() {} } })).drain();
  await host.enqueueMany([
    { priority: 'LOW', agent: 'gone' },
    { agent: 'leaving' },
    { runAt: inMinutes(90) },
    { priority: 'CRITICAL', agent: 'edge' },
  ]);
  const page = await openPage(host, BACKLOG);

  await sees(page, 'Running 1 / 4 · 4 queued');
  const fill = () =>
    page.locator('.bar div').evaluate((bar) => [bar.style.width, getComputedStyle(bar).backgroundColor]);
  const [width, calm] = await fill();
  expect(width).toBe('25%');
  expect((await cellsOf(page, TABLE)).map((cells) => cells.slice(1, 3).join(': '))).toEqual([
    'Critical: Agent full',
    'Normal: Agent draining',
    'Normal: Scheduled',
    'Low: Agent offline',
  ]);
  expect(await page.getByRole('checkbox').count()).toBe(0);

  await host.enqueueMany(times(3, () => ({ type: 'spare' })));
  await held.reach(4);
  await press(page, 'Refresh');
  await sees(page, 'Running 4 / 4');
  expect((await fill())[1]).not.toBe(calm);
});

browserTest('it filters by text, priority and agent, and the filters survive a reload', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany([
    { description: 'Needle', priority: 'HIGH', agent: 'edge' },
    { description: 'Needle', priority: 'HIGH' },
    { description: 'Needle' },
    {},
  ]);
  const page = await openPage(host, BACKLOG);

  await page.getByRole('searchbox', { name: 'Search queued jobs' }).fill('needle');
  await showsJobs(page, TABLE, ids.slice(0, 3));
  await page.getByRole('combobox', { name: 'Priority' }).selectOption('High');
  await showsJobs(page, TABLE, ids.slice(0, 2));
  await page.getByRole('combobox', { name: 'Agent' }).selectOption('edge');
  await page.reload();
  await showsJobs(page, TABLE, ids.slice(0, 1));
  expect(new URL(page.url()).search).toBe('?workspace=home&tab=backlog&search=needle&priority=HIGH&agent=edge');
});

browserTest('Find by ID takes ids as people type them, waits for a pause, and bypasses paging', async () => {
  const host = await startHost();
  await host.enqueueMany(times(80, (index) => ({ priority: index < 20 ? 'LOW' : 'HIGH' })));
  await host.queue.cancel({ workspaceId: HOME, jobIds: ['13'] });
  const page = await newTab();
  await page.clock.install();
  await page.goto(`${await mountPage(host)}${BACKLOG}`);
  await settled(page);
  await page.clock.pauseAt(Date.now() + 10_000);

  const requests = page.requests.length;
  await page.getByRole('searchbox', { name: 'Find by ID' }).pressSequentially(' 12, #13 ,,abc,99999999999999999999999');
  expect(page.requests).toHaveLength(requests);
  await page.clock.resume();
  await showsJobs(page, TABLE, ['12', '13']);
  await sees(page, 'Not found: abc, 99999999999999999999999');
  expect((await cellsOf(page, TABLE))[1]).toContain('Cancelled');
});

browserTest('it refreshes every 30 seconds, keeps the loaded rows, and sees off a job that has started', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany(times(130, () => ({})));
  const page = await newTab();
  await page.clock.install();
  await page.goto(`${await mountPage(host)}${BACKLOG}`);
  await press(page, 'Load more');
  await showsJobs(page, TABLE, ids.slice(0, 100));
  await page.clock.runFor(10_000);
  await sees(page, /Next in (1\d|20)s/);

  const held = gate();
  await host.startWorker({ handlers: { task: held.handler } });
  await held.reach(1);
  await host.queue.cancel({ workspaceId: HOME, jobIds: [ids[1]] });
  await page.clock.runFor(20_500);
  await showsJobs(page, TABLE, [ids[0], ...ids.slice(2, 102)]);
  expect((await cellsOf(page, TABLE))[0]).toContain('Running');
  const frames = await page.locator('tr.started').evaluate((row) => row.getAnimations()[0].effect.getKeyframes());
  expect(frames).toEqual(
    expect.arrayContaining([
      expect.objectContaining({
        transform: expect.stringContaining('translateY(-'),
        boxShadow: expect.stringContaining('47, 199, 116'),
      }),
      expect.objectContaining({ offset: 1, opacity: '0' }),
    ]),
  );
  await page.emulateMedia({ reducedMotion: 'reduce' });
  expect(await page.evaluate(() => document.getAnimations().length)).toBe(0);

  await page.clock.runFor(5000);
  await showsJobs(page, TABLE, ids.slice(2, 102));
  await sees(page, /Next in 2\ds/);
});

browserTest('Select All takes the loaded rows, then every match; cancelling asks first and can be undone', async () => {
  const host = await startHost();
  await host.enqueueMany([...times(120, () => ({ priority: 'HIGH' })), {}]);
  const page = await openPage(host, `${BACKLOG}&priority=high`, ACTIONS);

  await page.getByRole('checkbox', { name: 'Select all loaded jobs' }).check();
  await sees(page, '50 jobs selected.');
  await press(page, 'Select all 120 matching jobs');
  await sees(page, '120 jobs selected.');
  await press(page, 'Cancel');
  await press(page.getByRole('dialog'), 'Keep them');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  expect(await queued(host)).toBe(121);

  await press(page, 'Cancel');
  await press(page.getByRole('dialog'), 'Cancel 120 jobs');
  await sees(page, 'Cancelled 120 jobs.');
  await sees(page, 'No job matches these filters.');
  expect(await queued(host)).toBe(1);
  await press(page, 'Undo the cancel of 120 jobs');
  await sees(page, 'Undo queued 120 jobs again.');
  expect(await queued(host)).toBe(121);
});

browserTest('ticked jobs are promoted, demoted and resumed by keyboard, and a refusal is shown', async () => {
  const host = await startHost();
  const [first, second] = await host.enqueueMany([{}, { runAt: inMinutes(90) }]);
  const page = await openPage(host, BACKLOG, ACTIONS);
  async function perform(name, tier) {
    await page.getByRole('checkbox', { name: `Select job ${second}` }).press('Space');
    if (tier) await page.getByRole('combobox', { name: /How far/ }).selectOption(tier);
    await page.getByRole('button', { name, exact: true }).press('Enter');
  }

  await perform('Promote');
  await showsJobs(page, TABLE, [second, first]);
  await perform('Demote', 'to Low');
  await showsJobs(page, TABLE, [first, second]);
  await perform('Resume');
  await sees(page, 'Resumed 1 job.');
  const job = await host.getJob(second);
  expect([job.priority, job.runAt <= new Date()]).toEqual(['LOW', true]);

  await settled(page);
  await page.route('**/actions', (route) => route.fulfill({ status: 403, json: { error: 'Not yours.' } }));
  await perform('Promote');
  await sees(page, `Promoting job #${second} did not work. Not yours.`);
});

browserTest("a workflow's queued and retrying jobs are cleared each on their own", async () => {
  const host = await startHost();
  await host.failOnce([{ workflowId: 'deploy' }, { workflowId: 'deploy' }, { workflowId: 'other' }]);
  await host.enqueueMany(times(3, () => ({ workflowId: 'deploy' })));
  const page = await openPage(host, BACKLOG, ACTIONS);

  await page.getByRole('button', { name: 'deploy' }).first().click();
  await sees(page, 'has 3 queued and 2 awaiting retry');
  await press(page, 'Clear 2 awaiting retry');
  await press(page.getByRole('dialog'), 'Cancel 2 jobs');
  await sees(page, 'has 3 queued and 0 awaiting retry');
  await press(page, 'Clear 3 queued');
  await press(page.getByRole('dialog'), 'Cancel 3 jobs');
  await eventually(async () =>
    expect([await queued(host, { workflowId: 'deploy' }), await queued(host)]).toEqual([0, 1]),
  );
});

browserTest('with 2,000 rows loaded, a tick touches one row and a refresh keeps them all', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany(times(2000, () => ({})));
  const page = await openPage(host, BACKLOG, ACTIONS);
  for (let rows = 100; rows <= 2000; rows += 50) {
    await settled(page);
    await page.locator('.more button').dispatchEvent('click');
    await page.locator(`tbody tr:nth-child(${rows})`).waitFor({ state: 'attached' });
  }

  const touched = await page.evaluate(async () => {
    const rows = new Set();
    new MutationObserver((changes) => {
      for (const { target } of changes) rows.add(target.closest('tr'));
    }).observe(document.querySelector('tbody'), { subtree: true, attributes: true, childList: true });
    document.querySelector('tbody input').click();
    await new Promise((resolve) => setTimeout(resolve, 200));
    return rows.size;
  });
  expect(touched).toBe(1);
  await host.queue.promote({ workspaceId: HOME, jobIds: [ids.at(-1)] });
  await page.locator('.read button').click();
  await showsJobs(page, TABLE, [ids.at(-1), ...ids.slice(0, -1)]);
});
