import { HOME, startHost } from '../support/platform.ts';
import { eventually, gate, inMinutes, sleep, times } from '../support/waiting.ts';

const oldest = async (host) => (await host.read('totals { oldestWaitingSeconds }')).totals.oldestWaitingSeconds;

test('there is one row per type with outstanding or dead work, and none for finished work', async () => {
  const host = await startHost();
  await host.runUntilDead([{ type: 'runbook' }]);
  await host.failOnce([{ type: 'runbook' }]);
  const held = gate();
  const [completed, cancelled] = await host.enqueueMany([
    { type: 'done' },
    { type: 'dropped' },
    { type: 'busy' },
    { type: 'busy' },
    { type: 'later', runAt: inMinutes(5) },
  ]);
  await host.queue.cancel({ workspaceId: HOME, jobIds: [cancelled] });
  await host.startWorker({ handlers: { done() {}, busy: held.handler } });
  await host.until(completed, 'completed');

  const counts = 'queued awaitingRetry processing dead';
  expect(await host.read(`summaries { type ${counts} } totals { ${counts} }`)).toEqual({
    summaries: [
      { type: 'busy', queued: 1, awaitingRetry: 0, processing: 1, dead: 0 },
      { type: 'later', queued: 1, awaitingRetry: 0, processing: 0, dead: 0 },
      { type: 'runbook', queued: 1, awaitingRetry: 1, processing: 0, dead: 1 },
    ],
    totals: { queued: 3, awaitingRetry: 1, processing: 1, dead: 1 },
  });
});

test('an empty workspace reads as zeros', async () => {
  const read = await (await startHost()).read(
    'asOf summaries { type } totals { queued oldestWaitingSeconds latency { p50Seconds } capacity } activity { died }',
  );

  expect(read).toEqual({
    asOf: expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/),
    summaries: [],
    totals: { queued: 0, oldestWaitingSeconds: null, latency: null, capacity: 0 },
    activity: times(60, () => ({ died: 0 })),
  });
});

test('a job with a past runAt becomes due when it is enqueued', async () => {
  const host = await startHost();
  await host.enqueue({ runAt: inMinutes(-600) });
  expect(await oldest(host)).toBeLessThan(60);
});

test.each([
  ['a scheduled job', (host) => host.enqueue({ runAt: inMinutes(60) })],
  ['a job that is backing off', async (host) => (await host.failOnce([{}]))[0]],
])('%s waits from the moment that it becomes due', async (_, make) => {
  const host = await startHost({ types: { task: { backoffMs: () => 3_600_000 } } });
  const jobId = await make(host);
  expect(await oldest(host)).toBeNull();

  await host.age([jobId], '70 minutes');
  expect(await oldest(host)).toBeCloseTo(605, -1.5);
});

test('an id above 2^53 is exact, and an age of 100 days does not overflow', async () => {
  const host = await startHost();
  await host.sql`ALTER TABLE workqueue.jobs ALTER id RESTART 9007199254740993`;
  const ids = await host.runUntilDead([{}, {}]);
  const waiting = await host.enqueue({ priority: 'LOW', agent: 'edge' });
  await host.enqueue();
  await host.age([waiting], '2400 hours');

  expect([...ids, waiting]).toEqual(['9007199254740993', '9007199254740994', '9007199254740995']);
  expect(await host.ids('deadJobs')).toEqual(ids.toReversed());
  expect(await oldest(host)).toBeCloseTo(8_640_000, -2);
});

test('latency is the wait from due to started, within 10%, folded or not', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany([
    ...times(100, () => ({})),
    { type: 'other', runAt: inMinutes(5) },
    { runAt: inMinutes(5) },
  ]);
  for (const [index, id] of ids.slice(0, 100).entries()) await host.age([id], `${(index + 1) * 100} seconds`);
  await host.startWorker({ handlers: { task() {} }, concurrency: { task: 30 } });
  await host.until(ids[0], 'completed');

  for (const _ of ['at once', 'folded']) {
    const { summaries, totals } = await host.read(
      'summaries { latency { p50Seconds p95Seconds } } totals { latency { p50Seconds p95Seconds } }',
    );
    expect(summaries).toEqual([{ latency: null }, totals]);
    expect(Math.abs(totals.latency.p50Seconds / 5000 - 1)).toBeLessThan(0.1);
    expect(Math.abs(totals.latency.p95Seconds / 9500 - 1)).toBeLessThan(0.1);
    await eventually(async () => expect(await host.sql`SELECT FROM workqueue.job_count_changes`).toHaveLength(0));
  }
  await host.sql`UPDATE workqueue.wait_counts SET minute = minute - interval '17 minutes'`;
  expect(await host.read('totals { latency { p50Seconds } }')).toEqual({ totals: { latency: null } });
});

test('activity has one point for each of the last 60 minutes, by type or for all', async () => {
  const host = await startHost();
  await host.runUntilDead([{}, {}]);
  await host.failOnce([{}]);
  await host.startWorker({ handlers: { other() {} } });
  await host.until(await host.enqueue({ type: 'other' }), 'completed');
  await host.enqueue({ workspaceId: 'elsewhere' });

  const fields = '{ start enqueued completed failedAttempts died }';
  const read = await host.read(
    `asOf all: activity ${fields} other: activity(type: "other") ${fields} summaries { activity ${fields} }`,
  );
  const sums = (points) =>
    ['enqueued', 'completed', 'failedAttempts', 'died'].map((key) =>
      points.reduce((sum, point) => sum + point[key], 0),
    );
  expect([read.all, read.other, read.summaries[0].activity].map(sums)).toEqual([
    [4, 1, 3, 2],
    [1, 1, 0, 0],
    [3, 0, 3, 2],
  ]);
  const starts = read.all.map(({ start }) => Date.parse(start));
  expect(starts).toEqual(times(60, (minute) => starts[0] + minute * 60_000));
  expect(Math.abs(Date.parse(read.asOf) - starts[59] - 30_000)).toBeLessThan(35_000);
});

test('active work shows its type, description, worker and running time, longest running first', async () => {
  const host = await startHost();
  const held = gate();
  await host.startWorker({ agent: 'edge', handlers: { task: held.handler }, concurrency: { task: 2 } });
  await host.enqueue({ description: 'first' });
  await held.reach(1);
  await sleep(200);
  await host.enqueue({ description: 'second', priority: 'CRITICAL' });
  await held.reach(2);

  const { nodes } = (await host.read('processingJobs { nodes { type description runningSeconds worker { agent } } }'))
    .processingJobs;
  expect(nodes).toMatchObject(
    ['first', 'second'].map((description) => ({ type: 'task', description, worker: { agent: 'edge' } })),
  );
  expect(nodes[0].runningSeconds - nodes[1].runningSeconds).toBeGreaterThan(0.19);
  const counted = (filter) => `processingJobs(filter: { ${filter} }) { totalCount }`;
  expect(
    await host.read(
      `a: ${counted('agent: "edge"')} b: ${counted('agent: "cloud"')} c: ${counted('priorities: [CRITICAL]')}`,
    ),
  ).toEqual({
    a: { totalCount: 2 },
    b: { totalCount: 0 },
    c: { totalCount: 1 },
  });
});
