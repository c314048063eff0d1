import { GRAPHIQL } from '../../dist/server/graphiql.js';
import { newTab, sees } from '../support/browser.ts';
import { createDatabase } from '../support/database.ts';
import { startDemo } from '../support/demo.ts';
import { browserTest, serverTest } from '../support/needs.ts';
import { eventually } from '../support/waiting.ts';

const TYPES = [
  'classification',
  'connector-poll',
  'follow-up',
  'import',
  'investigation',
  'notification',
  'postmortem',
  'runbook',
];

test('the demo runs on its own database with work of every kind, answers its examples, and stops cleanly', async () => {
  const demo = await startDemo([], { DATABASE_URL: 'postgres://127.0.0.1:1/never-used' });
  const { data } = await demo.request(`{
    workQueue { summaries { type } totals { processing } schedules { cron } queuedJobs(first: 500) { nodes { waitReason } }
      deadJobs { pageInfo { hasNextPage } } orphans: deadJobs(first: 1, filter: { incidentId: "inc-104" }) { nodes { incident { id } } } }
    second: workQueue(workspaceId: "payments") { totals { queued } } }`);
  expect(data.workQueue).toMatchObject({
    summaries: TYPES.map((type) => ({ type })),
    schedules: expect.arrayContaining([{ cron: '0 2 * * *' }]),
    deadJobs: { pageInfo: { hasNextPage: true } },
    orphans: { nodes: [{ incident: null }] },
  });
  expect(data.workQueue.queuedJobs.nodes.map(({ waitReason }) => waitReason)).toEqual(
    expect.arrayContaining(['SCHEDULED', 'NO_WORKER', 'AT_CAPACITY', 'PAUSED', 'LIMITED']),
  );
  expect(Math.min(data.workQueue.totals.processing, data.second.totals.queued)).toBeGreaterThan(0);

  await eventually(async () => {
    const staff = await demo.request(
      '{ workQueues { summaries { health { status } } processingJobs { nodes { progress } } } }',
    );
    expect(staff.data.workQueues).toHaveLength(2);
    expect(JSON.stringify(staff)).toMatch(/FAILING.*steps done/);
  });

  const replies = await Promise.all(GRAPHIQL.graphiql.defaultTabs.map(({ query }) => demo.request(query)));
  expect(replies.filter(({ errors }) => errors)).toEqual([]);
  const investigation = replies[1].data.workQueue.deadJobs.nodes.find(({ type }) => type === 'investigation');
  expect(investigation.failureGroup.incidents.length).toBeGreaterThan(1);

  demo.child.kill('SIGINT');
  expect([await demo.exited, demo.stderr]).toEqual([0, '']);
});

serverTest('the demo runs twice on a real server, and its actions route refuses other origins and slips', async () => {
  const { url } = await createDatabase({ isMigrated: false });
  const first = await startDemo(['--database-url', url]);
  first.child.kill('SIGINT');
  expect(await first.exited).toBe(0);
  const demo = await startDemo(['--database-url', url]);

  const postmortems = { action: 'promote', workspaceId: 'storefront', filter: { types: ['postmortem'] } };
  async function act(body, origin = demo.origin) {
    const response = await fetch(`${demo.origin}/actions`, {
      method: 'POST',
      headers: { origin },
      body: JSON.stringify({ ...postmortems, ...body }),
    });
    return [response.status, JSON.parse(await response.text())];
  }
  expect(await act({}, 'https://elsewhere.example.com')).toEqual([
    403,
    { error: 'Requests from other origins are refused.' },
  ]);
  expect((await act({ workspaceId: 'strangers' }))[0]).toBe(403);
  expect((await act({ action: 'close' }))[0]).toBe(400);
  expect(await act({ filter: {} })).toEqual([400, { error: expect.stringContaining('has no condition') }]);
  expect(await act({ to: 'NORMAL' })).toEqual([200, { changed: 8 }]);
});

browserTest('GraphiQL runs the examples without the network, and opens each at the first click', async () => {
  const demo = await startDemo();
  const page = await newTab();
  await page.goto(`${demo.origin}/graphql`);
  await sees(page, 'OnlyThisIncident');

  await eventually(async () => {
    await page.locator('.graphiql-execute-button').click();
    await page.locator('.result-window').getByText('"classification"').first().waitFor({ timeout: 3000 });
  });

  for (const name of ['OnlyThisIncident', 'Overview', 'Backlog']) {
    await page.getByRole('button', { name, exact: true }).click({ delay: 100 });
    await page.locator('.graphiql-tab-active', { hasText: name }).waitFor();
  }
});
