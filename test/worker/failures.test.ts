import { PermanentError } from 'workqueue';
import { defaultBackoffMs } from '../../dist/model/backoff.js';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, NO_BACKOFF, startHost } from '../support/platform.ts';
import { abandon } from '../support/tables.ts';
import { catchTimer, eventually, gate, sleep, times } from '../support/waiting.ts';

const fail = () => Promise.reject(new Error('no'));

test('by default a job is retried after about 15 seconds, and is dead after 25 attempts', async () => {
  const host = await startHost();
  const [jobId] = await host.failOnce([{}]);
  const { asOf, queuedJobs } = await host.read('asOf queuedJobs { nodes { runAt attemptsRemaining waitReason } }');
  const { enqueuedAt, runAt } = await host.getJob(jobId);
  expect(queuedJobs.nodes).toMatchObject([{ attemptsRemaining: 24, waitReason: 'BACKING_OFF' }]);
  expect(runAt - enqueuedAt).toBeGreaterThan(13_000);
  expect(runAt - new Date(asOf)).toBeLessThan(17_000);

  await host.startWorker({ handlers: { task: fail } });
  await eventually(async () => {
    await host.queue.resume({ workspaceId: HOME, all: true });
    expect(await host.getJob(jobId)).toMatchObject({ state: 'dead', attempts: 25 });
  });
});

test('the default delays grow, are jittered, and add up to about 21 days', () => {
  const runs = times(200, () => times(24, (index) => defaultBackoffMs(index + 1)));
  for (const delays of runs) {
    expect(delays).toEqual(delays.toSorted((a, b) => a - b));
    expect(Math.abs(delays.reduce((sum, delay) => sum + delay) / 86_400_000 - 21)).toBeLessThan(1.7);
  }
  expect(new Set(runs.map(([first]) => first)).size).toBeGreaterThan(190);
});

test("attempts and backoff are set per type, a job's own attempts win, and the last error is the last attempt's", async () => {
  const asked = [];
  const host = await startHost({ types: { task: { maxAttempts: 3, backoffMs: (attempts) => asked.push(attempts) } } });
  await host.startWorker({ handlers: { task: ({ attempts }) => Promise.reject(new Error('ABCDE'[attempts - 1])) } });

  await host.until(await host.enqueue(), { state: 'dead', attempts: 3, lastError: 'C' });
  expect(asked).toEqual([1, 2]);
  await host.until(await host.enqueue({ maxAttempts: 2 }), { state: 'dead', attempts: 2, lastError: 'B' });
});

test('a handler gives up at once by throwing PermanentError', async () => {
  const host = await startHost();
  const [jobId] = await host.failOnce([{ error: new PermanentError('The runbook is gone') }]);

  expect(await host.getJob(jobId)).toMatchObject({ state: 'dead', attempts: 1, lastError: 'The runbook is gone' });
});

test('a timed-out attempt keeps its slot until the handler settles, and its late result is ignored', async () => {
  const host = await startHost({ types: { task: { timeoutMs: 50, maxAttempts: 1 } } });
  const started = [];
  await host.startWorker({
    handlers: { task: (_, { signal }) => new Promise((finish) => started.push({ signal, finish })) },
  });
  const [first] = await host.enqueueMany([{}, {}]);
  await eventually(() => expect(started[0].signal.reason.name).toBe('TimeoutError'));
  await sleep(300);
  expect(started).toHaveLength(1);
  expect(await host.getJob(first)).toMatchObject({ state: 'processing' });

  started[0].finish();
  await host.until(first, { state: 'dead', lastError: 'The attempt timed out after 50 ms.' });
  (await eventually(() => started[1].finish))();
});

test.each([
  ['a copy', (context) => ({ ...context })],
  ['a proxy', (context) => new Proxy(context, {})],
  ['an heir', (context) => Object.create(context)],
])("%s of a handler's context has its signal and its progress", async (_, wrap) => {
  const host = await startHost({ types: { task: { timeoutMs: 10, maxAttempts: 1 } } });
  const wrapped = [];
  await host.startWorker({ handlers: { task: (_, context) => sleep(50).then(() => wrapped.push(wrap(context))) } });
  await host.enqueueMany([{}]);
  await eventually(() => expect(wrapped).toHaveLength(1));
  expect(wrapped[0].signal.aborted).toBe(true);
  expect(wrapped[0].progress).toEqual(expect.any(Function));
});

test('a handler that never settles loses its slot 30 seconds after its timeout', async () => {
  const host = await startHost({ types: { task: { timeoutMs: 10, maxAttempts: 1 } } });
  let settling;
  function task({ payload }, { signal }) {
    if (!payload) return;
    settling = catchTimer(30_000).then((fire) => ({ fire, isAborted: signal.aborted }));
    return new Promise(() => {});
  }
  await host.startWorker({ leaseMs: 1000, handlers: { task } });
  const [stuck, next] = await host.enqueueMany([{ payload: true }, {}]);
  const { fire, isAborted } = await eventually(() => settling.then());
  await sleep(1500);
  expect(isAborted).toBe(true);
  expect(await host.getJob(next)).toMatchObject({ attempts: 0 });

  fire();
  await host.until(next, 'completed');
  expect(await host.getJob(stuck)).toMatchObject({ state: 'dead', lastError: expect.stringContaining('timed out') });
});

test('a timeout longer than a timer can hold does not fire at once', async () => {
  const host = await startHost({ types: { task: { timeoutMs: 2 ** 32 } } });
  await host.startWorker({ handlers: { task: () => sleep(50) } });
  expect(await host.until(await host.enqueue(), 'completed')).toMatchObject({ attempts: 1 });
});

test('onJobDead hears of a job that used its attempts, gave up, timed out or lost its worker', async () => {
  const told = [];
  const host = await startHost({
    onJobDead: (job) => told.push(job),
    types: { task: { backoffMs: () => 0, timeoutMs: 200, maxAttempts: 2 } },
  });
  const held = gate();
  const ways = {
    spent: fail,
    permanent: () => Promise.reject(new PermanentError('never')),
    slow: held.handler,
    fine() {},
  };
  const orphan = await host.enqueue({ payload: 'orphan', maxAttempts: 1 });
  await abandon(host.sql, orphan, 'gone');
  await host.enqueueMany(Object.keys(ways).map((payload) => ({ payload })));
  const worker = await host.startWorker({ handlers: { task: (job, context) => ways[job.payload](job, context) } });
  await eventually(() => expect(told).toHaveLength(4));
  await worker.stop();

  expect(Object.fromEntries(told.map(({ payload, state, lastError }) => [payload, `${state}: ${lastError}`]))).toEqual({
    spent: 'dead: no',
    permanent: 'dead: never',
    slow: 'dead: The attempt timed out after 200 ms.',
    orphan: expect.stringContaining('dead: The worker stopped answering'),
  });
  expect(await host.sql`SELECT FROM workqueue.dead_job_outbox`).toHaveLength(0);
});

test('onJobDead is called again after it fails', async () => {
  let calls = 0;
  const host = await startHost({ onJobDead: () => ++calls > 1 || Promise.reject(new Error('away')) });
  await host.runUntilDead([{}]);
  expect(calls).toBe(1);
  await host.sql`UPDATE workqueue.dead_job_outbox SET due_at = now()`;
  await host.startWorker({ handlers: { task() {} } });

  await eventually(() => expect(calls).toBe(2));
});

test('onJobDead is tried with a growing backoff for as long as the job is kept', async () => {
  let [calls, isAway] = [0, true];
  const host = await startHost({ onJobDead: () => ++calls && isAway && Promise.reject(new Error('away')) });
  await host.runUntilDead([{}]);
  const minutes = [];
  while (calls <= 12) {
    const [row] =
      await host.sql`SELECT round(extract(epoch FROM due_at - now()) / 60)::int AS minutes FROM workqueue.dead_job_outbox`;
    minutes.push(row.minutes);
    isAway = calls < 12;
    await host.sql`UPDATE workqueue.dead_job_outbox SET due_at = now()`;
    await (await host.startWorker({ handlers: { task() {} } })).stop();
  }

  expect(minutes).toEqual([1, 2, 4, 8, 16, 16, 16, 16, 16, 16, 16, 16]);
  expect(await host.sql`TABLE workqueue.dead_job_outbox`).toHaveLength(0);
});

test('onJobDead hears of a death that a process without the hook recorded', async () => {
  const host = await startHost();
  const ids = await host.runUntilDead([{}]);
  const told = [];
  await hostOn(host, { onJobDead: ({ jobId }) => told.push(jobId) }).startWorker({ handlers: { other() {} } });

  await eventually(() => expect(told).toEqual(ids));
});

const broken = {
  throws() {
    throw new Error('broken');
  },
  rejects: () => Promise.reject(new Error('broken')),
  hangs: () => new Promise(() => {}),
  'gives NaN': () => Number.NaN,
  'gives 1e300': () => 1e300,
  'gives -5': () => -5,
};

test.each(Object.keys(broken))(
  'a logger, hook, backoff or redact function that %s stops no worker and strands no job',
  async (how) => {
    const bad = broken[how];
    const host = await startHost({
      logger: { warn: bad, error: bad },
      onJobDead: bad,
      redact: bad,
      types: { task: { backoffMs: bad } },
    });
    await host.startWorker({
      handlers: { task: ({ payload }) => payload && Promise.reject(new Error('private-word')) },
    });
    const [dead, retrying, fine] = await host.enqueueMany([{ payload: true, maxAttempts: 1 }, { payload: true }, {}]);

    await host.until(fine, 'completed');
    expect(await host.getJob(dead)).toMatchObject({ state: 'dead', lastError: expect.stringContaining('withheld') });
    const job = await host.until(retrying, { state: 'queued', attempts: 1 });
    expect(job.runAt - job.enqueuedAt).toBeGreaterThan(10_000);
  },
);

serverTest('an outcome that the database refuses holds back no other', async () => {
  const host = await startHost(NO_BACKOFF);
  await host.sql`ALTER TABLE workqueue.dead_jobs ADD CHECK (last_error <> 'poison')`;
  const held = gate();
  const [poisoned, failed, fine] = await host.enqueueMany(times(3, () => ({ maxAttempts: 1 })));
  await host.startWorker({ leaseMs: 1000, handlers: { task: held.handler }, concurrency: { task: 3 } });
  await held.reach(3);
  held.started[0].fail(new Error('poison'));
  held.started[1].fail(new Error('plain'));
  held.started[2].finish();

  await host.until(fine, 'completed');
  await host.until(failed, { state: 'dead', lastError: 'plain' });
  await host.until(poisoned, 'dead');
});
