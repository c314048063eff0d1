import { accessibilityFaults, newTab, press, sees } from '../support/browser.ts';
import { createDatabase } from '../support/database.ts';
import { startDemo } from '../support/demo.ts';
import { browserTest, serverAndBrowserTest } from '../support/needs.ts';
import { hostOn } from '../support/platform.ts';
import { eventually, times } from '../support/waiting.ts';

const workspaceId = 'storefront';

/** The demo on a real server, with a queue of the test's own beside it and these incidents added. */
async function startDemoWith(incidentIds) {
  const storage = await createDatabase({ isMigrated: false });
  const demo = await startDemo(['--database-url', storage.url]);
  await storage.sql`
    INSERT INTO workqueue_demo.incidents (workspace_id, id, title) SELECT ${workspaceId}, id, 'Title ' || id FROM unnest(${incidentIds}::text[]) id`;
  return { demo, host: hostOn(storage), page: await newTab() };
}

browserTest(
  'the incident page lists dead jobs and kindred incidents, refuses a stale retry, and records a fresh one',
  async () => {
    const demo = await startDemo();
    const [page, otherTab] = [await newTab(), await newTab()];
    await eventually(async () => {
      await page.goto(`${demo.origin}/incidents/inc-101`);
      expect(await page.locator('main').innerText()).toMatch(
        /The investigation is degraded.*degraded the investigation/s,
      );
    });
    await page.locator('article li').first().getByRole('link', { name: 'Search returns stale prices' }).waitFor();
    expect(await accessibilityFaults(page)).toEqual([]);

    await otherTab.goto(page.url());
    await otherTab.getByLabel('Note').fill('<b>Rolled back</b>');
    await press(otherTab, 'Add note');
    await sees(otherTab, 'Demo user: <b>Rolled back</b>');
    await press(page, 'Retry investigation');
    await page.getByRole('alert').getByText('This incident changed after you loaded the page').waitFor();
    expect(
      (await demo.request('{ workQueue { deadJobs(filter: { retried: true }) { totalCount } } }')).data.workQueue
        .deadJobs.totalCount,
    ).toBe(0);

    await press(page, 'Retry investigation');
    await sees(page, 'Demo user retried the investigation');
    await sees(page, 'Retried by Demo user');
  },
);

serverAndBrowserTest('a double click on Retry retries one job', async () => {
  const { demo, host, page } = await startDemoWith(['inc-900']);
  await host.runUntilDead(times(12, () => ({ workspaceId, incidentId: 'inc-900' })));
  await page.goto(`${demo.origin}/incidents/inc-900`);
  const buttons = page.getByRole('button', { name: 'Retry task' });
  // The next page is held at 200 ms after it has loaded, when the second click comes down on another job's button.
  await page.addInitScript(() =>
    addEventListener('load', () => {
      for (const animation of document.getAnimations()) {
        animation.pause();
        animation.currentTime = 200;
      }
    }),
  );
  await Promise.all([page.waitForEvent('load'), buttons.first().click()]);
  await buttons.first().click({ force: true });

  await sees(page, 'Retried by Demo user');
  await page.reload();
  expect(await page.getByText('Retried by Demo user').count()).toBe(1);
  expect(await host.queue.count({ workspaceId, filter: { types: ['task'] } })).toBe(1);
});

serverAndBrowserTest(
  "the investigation's state is its job's, whatever is retried, cancelled or completed",
  async () => {
    const { demo, host, page } = await startDemoWith(['inc-900']);
    const about = { workspaceId, incidentId: 'inc-900', workflowId: 'triage-900', agent: 'tester', maxAttempts: 1 };
    const ids = await host.enqueueMany([
      { ...about, type: 'investigation' },
      { ...about, type: 'follow-up' },
    ]);
    async function work(handler, jobIds, state) {
      const worker = await host.startWorker({
        agent: 'tester',
        handlers: { investigation: handler, 'follow-up': handler },
      });
      for (const jobId of jobIds) await host.until(jobId, state, workspaceId);
      await worker.stop();
    }
    const shows = (state) =>
      eventually(async () => {
        await page.goto(`${demo.origin}/incidents/inc-900`);
        expect(await page.locator('main').innerText()).toContain(`The investigation is ${state}`);
      });
    await work(({ agent }) => agent === 'tester' && Promise.reject(new Error('It failed')), ids, 'dead');
    await shows('degraded');
    await eventually(async () => {
      await page.reload();
      expect(await page.locator('main').innerText()).toContain('degraded the investigation');
    });

    await press(page, 'Retry follow-up');
    await sees(page, 'Demo user retried the follow-up');
    await sees(page, 'The investigation is degraded');
    await press(page, 'Retry investigation');
    await sees(page, 'The investigation is queued');
    const jobIds = await host.ids('queuedJobs(filter: { workflowId: "triage-900" })', workspaceId);
    await host.queue.cancel({ workspaceId, jobIds });
    await shows('cancelled');
    await host.queue.resume({ workspaceId, jobIds });
    await work(() => {}, jobIds, 'completed');
    await shows('completed');
  },
);

serverAndBrowserTest(
  'it tells the whole truth of causes, incidents, jobs and errors, with a way to the rest',
  async () => {
    const incidentIds = times(25, (index) => `inc-${900 + index}`);
    const { demo, host, page } = await startDemoWith(incidentIds);
    const job = (incidentId, message, type = 'task') => ({ workspaceId, incidentId, type, error: new Error(message) });
    await host.runUntilDead(
      times(518, () => job('inc-900', 'Filler')),
      50,
    );
    await host.runUntilDead([
      ...incidentIds.map((id) => job(id, 'Widespread')),
      job('inc-900', 'Shared'),
      job('inc-901', 'Shared', 'mail'),
      job('inc-900', `Lengthy ${'long '.repeat(200)}END`),
    ]);
    await page.goto(`${demo.origin}/incidents/inc-900`);
    const article = (text) => page.locator('article', { hasText: text });

    expect(await article('Shared').innerText()).toMatch(
      /What this cause has hit.*mail: 1 dead job in 1 incident: Title inc-901/s,
    );
    expect(await article('Lengthy').innerText()).toContain('This cause has hit only this incident.');
    await article('Lengthy').getByText('The whole error').click();
    expect(await article('Lengthy').innerText()).toContain('END');

    await sees(page, 'Showing 50 of 521.');
    const seen = new Set();
    for (;;) {
      for (const id of await page.locator('article').evaluateAll((all) => all.map(({ id }) => id))) seen.add(id);
      const older = await page.getByRole('link', { name: 'Older dead jobs' }).evaluateAll((links) => links[0]?.href);
      if (!older) break;
      await page.goto(older);
    }
    expect(seen.size).toBe(521);

    await page.getByRole('link', { name: 'Newest' }).first().click();
    await article('Widespread').getByRole('link', { name: '15 more' }).click();
    await page.getByRole('heading', { name: /^Job #/ }).waitFor();
    await eventually(async () =>
      expect(
        await page
          .locator('#cause')
          .getByRole('link', { name: /^Title/ })
          .count(),
      ).toBe(25),
    );
  },
);
