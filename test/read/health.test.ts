import { HOME, startHost } from '../support/platform.ts';
import { eventually, gate, inMinutes, sleep, times } from '../support/waiting.ts';

const IMPATIENT = { types: { task: { slowAfterMs: 100 } } };
const healthOf = async (host) =>
  (await host.read('summaries { health { status reason drainSeconds } }')).summaries[0].health;

/** Makes what has happened so far lie before the three minutes that the trend looks at. */
async function ageTrend(host) {
  await eventually(async () => expect(await host.sql`SELECT FROM workqueue.job_count_changes`).toHaveLength(0));
  await host.sql`UPDATE workqueue.trend_counts SET slice = slice - interval '200 seconds', first_at = first_at - interval '200 seconds'`;
}

test('work that is only scheduled for later is healthy, even without workers', async () => {
  const host = await startHost(IMPATIENT);
  await host.enqueueMany([{ runAt: inMinutes(0.5) }, { runAt: inMinutes(600), agent: 'offline' }]);

  expect(await healthOf(host)).toEqual({
    status: 'HEALTHY',
    reason: 'Nothing is waiting, with 0 jobs running and 2 jobs due later.',
    drainSeconds: null,
  });
});

test('due work with its workers stopped, draining or dedicated elsewhere has no workers', async () => {
  const host = await startHost();
  await host.runUntilDead([{}]);
  await (await host.startWorker({ handlers: { task() {} } })).drain();
  await host.startWorker({ workspaceId: 'other', handlers: { task() {} } });
  const [, longDue] = await host.enqueueMany([
    {},
    { runAt: inMinutes(5) },
    { runAt: new Date(Date.now() + 300) },
    { runAt: inMinutes(0.9) },
    { runAt: inMinutes(90) },
  ]);
  await host.age([longDue], '15 minutes');
  await sleep(400);

  expect(await healthOf(host)).toMatchObject({
    status: 'NO_WORKERS',
    reason: '3 jobs are due, the oldest for 10 minutes, and no worker is taking this type.',
  });
});

test('an offline agent is named, once one of its jobs is due', async () => {
  const host = await startHost();
  const held = gate();
  await host.startWorker({ agent: 'online', handlers: { task: held.handler } });
  const [later] = await host.enqueueMany([
    { agent: 'offline', runAt: inMinutes(5) },
    { agent: 'online' },
    { agent: 'online' },
  ]);
  await held.reach(1);
  expect(await healthOf(host)).toMatchObject({
    status: 'HEALTHY',
    reason: expect.stringMatching(/^1 job is due, .* within the threshold of 5 minutes\.$/),
  });

  await host.queue.resume({ workspaceId: HOME, jobIds: [later] });
  expect(await healthOf(host)).toMatchObject({
    status: 'NO_WORKERS',
    reason: expect.stringContaining('agent "offline"'),
  });
});

test('workers that are too slow are falling behind, which outranks dead work', async () => {
  const host = await startHost(IMPATIENT);
  await host.runUntilDead([{}]);
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler } });
  await host.enqueueMany(times(10, () => ({})));
  await held.reach(1);
  await sleep(150);

  expect(await healthOf(host)).toEqual({
    status: 'FALLING_BEHIND',
    reason: expect.stringMatching(
      /^9 jobs are due, .* past the threshold of 100 ms, and the queue grew by 9 jobs in 3 minutes\.$/,
    ),
    drainSeconds: null,
  });
});

test('dead work needs attention until every dead job has been retried', async () => {
  const host = await startHost();
  const ids = await host.runUntilDead([{}, {}]);
  await host.startWorker({ handlers: { task() {} } });
  const retry = (jobId) => host.queue.retry({ workspaceId: HOME, jobId, requestedBy: 'user-1', confirm() {} });

  await retry(ids[0]);
  expect(await healthOf(host)).toMatchObject({ status: 'NEEDS_ATTENTION', reason: '1 dead job has not been retried.' });
  await retry(ids[1]);
  expect(await healthOf(host)).toMatchObject({ status: 'HEALTHY' });
});

test('a shrinking backlog is catching up, and drains within 25% of the time that it was given', async () => {
  const host = await startHost(IMPATIENT);
  await host.enqueueMany([...times(60, () => ({})), ...times(500, (index) => ({ runAt: inMinutes(10 + index) }))]);
  await ageTrend(host);
  // Each job ends on a fixed beat, so the rate is steady however busy the machine is.
  let firstAt;
  let finished = 0;
  let lastStartedAt;
  const task = async () => {
    lastStartedAt = performance.now();
    firstAt ??= lastStartedAt;
    await sleep(firstAt + 200 * (finished + 1) - lastStartedAt);
    finished += 1;
  };
  await host.startWorker({ handlers: { task } });
  await eventually(() => expect(finished).toBeGreaterThanOrEqual(25));

  const { status, reason, drainSeconds } = await healthOf(host);
  const readAt = performance.now();
  await eventually(() => expect(finished).toBe(60));
  expect([status, reason]).toEqual([
    'CATCHING_UP',
    expect.stringMatching(/but the queue shrank by \d+ jobs in 3 minutes\.$/),
  ]);
  expect(Math.abs(drainSeconds / ((lastStartedAt - readAt) / 1000) - 1)).toBeLessThan(0.25);
});
