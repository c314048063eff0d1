import { PermanentError, RetryLater } from 'workqueue';
import { HOME, startHost } from '../support/platform.ts';
import { eventually } from '../support/waiting.ts';

const thrower = (error) => ({ handlers: { task: () => Promise.reject(error) } });

test('RetryLater queues the job for then, spends no attempt, is no failure and keeps the unique key', async () => {
  const host = await startHost();
  const jobId = await host.enqueue({ maxAttempts: 1, uniqueKey: 'key' });
  await host.startWorker(thrower(new RetryLater(600_000)));
  const job = await host.until(jobId, { state: 'queued', attempts: 1, maxAttempts: 2, lastError: null });

  expect(Math.round((job.runAt - job.enqueuedAt) / 60_000)).toBe(10);
  expect(await host.queue.enqueue({ workspaceId: HOME, type: 'task', uniqueKey: 'key' })).toEqual({
    jobId,
    created: false,
  });
  const read = await host.read(
    'totals { awaitingRetry } activity { failedAttempts } queuedJobs { nodes { waitReason attemptsRemaining } }',
  );
  expect(read).toMatchObject({
    totals: { awaitingRetry: 0 },
    queuedJobs: { nodes: [{ waitReason: 'SCHEDULED', attemptsRemaining: 1 }] },
  });
  expect(read.activity.filter(({ failedAttempts }) => failedAttempts > 0)).toEqual([]);
});

test('a job that is postponed 1,000 times and then fails gets the first backoff, and keeps its newest attempts', async () => {
  const asked = [];
  const host = await startHost({ types: { task: { backoffMs: (failures) => asked.push(failures) * 3_600_000 } } });
  const jobId = await host.enqueue({ maxAttempts: 2 });
  await host.startWorker({
    handlers: { task: ({ attempts }) => Promise.reject(attempts <= 1000 ? new RetryLater(0) : new Error('It failed')) },
  });
  await eventually(() => expect(asked).toEqual([1]), 100_000);
  await host.until(jobId, { state: 'queued', attempts: 1001, maxAttempts: 1002, lastError: 'It failed' });

  const kept = await host.sql`SELECT number, outcome FROM workqueue.attempts ORDER BY number DESC`;
  expect([kept.length, kept[0], kept[24]]).toEqual([
    25,
    { number: 1001, outcome: 'failed' },
    { number: 977, outcome: 'postponed' },
  ]);
}, 120_000);

test('a delay that has passed means now, and one that is no number is a failure that says so', async () => {
  const host = await startHost();
  const [past, wrong] = await host.enqueueMany([{ payload: -5000 }, { payload: '30', maxAttempts: 1 }]);
  await host.startWorker({
    handlers: {
      task({ attempts, payload }) {
        if (attempts === 1) throw new RetryLater(payload);
      },
    },
  });

  await host.until(past, { state: 'completed', attempts: 2 });
  await host.until(wrong, {
    state: 'dead',
    lastError: expect.stringContaining('RetryLater: expected a number of milliseconds'),
  });
  expect(() => new RetryLater(Number.NaN)).toThrow('got NaN');
});

/** The same classes from a second copy of the package. */
async function secondCopy() {
  const copy = await import('../../dist/errors/handler-errors.js?second');
  expect(copy.RetryLater).not.toBe(RetryLater);
  return copy;
}

const wrapped = (cause) => new Error('Outer', { cause: new Error('Middle', { cause }) });

test.each([
  [
    'RetryLater of a second copy',
    async () => new (await secondCopy()).RetryLater(600_000),
    { state: 'queued', maxAttempts: 26 },
  ],
  ['PermanentError of a second copy', async () => new (await secondCopy()).PermanentError('Gone'), { state: 'dead' }],
  ['RetryLater as a cause', () => wrapped(new RetryLater(600_000)), { state: 'queued', maxAttempts: 26 }],
  ['PermanentError as a cause', () => wrapped(new PermanentError('Gone')), { state: 'dead' }],
  ['a subclass of PermanentError', () => new (class Gone extends PermanentError {})('Gone'), { state: 'dead' }],
  ['the outer of the two', () => new PermanentError('Gone', { cause: new RetryLater(5) }), { state: 'dead' }],
  [
    'no error that only has the name',
    () => Object.assign(new Error('No'), { name: 'PermanentError' }),
    { state: 'queued', maxAttempts: 25 },
  ],
  [
    'no single part of an AggregateError',
    () => new AggregateError([new PermanentError('Gone'), new Error('Busy')]),
    { state: 'queued', maxAttempts: 25 },
  ],
])('a worker obeys %s', async (_, make, expected) => {
  const host = await startHost();
  const jobId = await host.enqueue();
  await host.startWorker(thrower(await make()));

  await host.until(jobId, { attempts: 1, ...expected });
});
