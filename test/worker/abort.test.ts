import { PermanentError, RetryLater } from 'workqueue';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, startHost } from '../support/platform.ts';
import { startScript } from '../support/processes.ts';
import { catchTimer, eventually, gate, times } from '../support/waiting.ts';

const abort = (host, ...jobIds) => host.queue.abort({ workspaceId: HOME, jobIds });
/** Its first heartbeat after starting is ten seconds off. */
const NO_HEARTBEAT = { leaseMs: 3_600_000 };

/** A gate whose jobs take no notice of their signal. */
function deafGate() {
  const held = gate();
  const handler = (job, { signal }) => held.handler({ ...job, realSignal: signal }, new AbortController());
  return { ...held, handler };
}

test.each([
  ['returns', (running) => running.finish()],
  ['throws', (running) => running.fail(new Error('It failed'))],
  ['gives up', (running) => running.fail(new PermanentError('Gone'))],
  ['postpones', (running) => running.fail(new RetryLater(0))],
])('an aborted job keeps its place and key until its handler %s, and then is cancelled', async (_, settle) => {
  const host = await startHost({ types: { task: { maxRunning: 1 } } });
  const [jobId, next] = await host.enqueueMany([{ maxAttempts: 1, uniqueKey: 'key' }, {}]);
  const held = deafGate();
  await host.startWorker({ ...NO_HEARTBEAT, handlers: { task: held.handler, other() {} }, concurrency: { task: 2 } });
  const running = await held.reach(1);

  expect(await abort(host, jobId)).toEqual({ changed: 1 });
  expect(running.realSignal.reason).toMatchObject({ name: 'AbortError', message: 'The job was aborted.' });
  expect(await abort(host, jobId)).toEqual({ changed: 0 });
  await host.until(await host.enqueue({ type: 'other' }), 'completed');
  expect([await host.enqueue({ uniqueKey: 'key' }), held.started.length]).toEqual([jobId, 1]);

  settle(running);
  await host.until(jobId, { state: 'cancelled', attempts: 1, maxAttempts: 2, lastError: null });
  (await held.reach(2)).finish();
  await host.until(next, 'completed');
  expect(await host.queue.resume({ workspaceId: HOME, jobIds: [jobId] })).toEqual({ changed: 1 });
  expect(await held.reach(3)).toMatchObject({ jobId, attempts: 2 });
  expect(held.started[2].realSignal.aborted).toBe(false);
});

test('a handler that never settles loses its slot after 30 seconds', async () => {
  const host = await startHost();
  const jobId = await host.enqueue();
  const held = deafGate();
  await host.startWorker({ handlers: { task: held.handler } });
  await held.reach(1);
  const patience = catchTimer(30_000);
  await abort(host, jobId);
  (await patience)();

  await host.until(jobId, 'cancelled');
});

test.each([
  ['completes', (running) => running.finish()],
  ['fails', (running) => running.fail(new Error('It failed'))],
  ['dies', (running) => running.fail(new PermanentError('Gone'))],
  ['is interrupted', (_, worker) => worker.stop({ graceMs: 0 })],
])('a job that %s before its worker hears of the abort is cancelled all the same', async (_, settle) => {
  const dead = [];
  const host = await startHost({ onJobDead: (job) => dead.push(job) });
  const jobId = await host.enqueue();
  const held = gate();
  const worker = await host.startWorker({ ...NO_HEARTBEAT, handlers: { task: held.handler } });
  const running = await held.reach(1);
  await host.sql`UPDATE workqueue.processing_jobs SET is_aborted = true`;
  await settle(running, worker);

  await host.until(jobId, { state: 'cancelled', maxAttempts: 26, lastError: null });
  expect([dead, ...(await host.sql`SELECT outcome FROM workqueue.attempts`)]).toEqual([[], { outcome: 'aborted' }]);
});

serverTest(
  'another process hears of an abort without a heartbeat, even of a job that it has only just claimed',
  async () => {
    const host = await startHost();
    const ids = await host.enqueueMany(times(40, () => ({})));
    const held = gate();
    const startedAt = performance.now();
    await hostOn(host).startWorker({ ...NO_HEARTBEAT, handlers: { task: held.handler } });
    await eventually(async () =>
      expect(
        await host.sql`SELECT FROM pg_stat_activity WHERE datname = current_database() AND query ILIKE 'listen%abort%'`,
      ).toHaveLength(1),
    );
    let aborted = 0;
    while (aborted < ids.length && performance.now() - startedAt < 45_000)
      aborted += (await abort(host, ...ids)).changed;

    // This gives up before the next heartbeat.
    await eventually(async () => {
      expect(await host.sql`SELECT FROM workqueue.attempts WHERE outcome = 'aborted'`).toHaveLength(40);
    }, 5000);
    // A job whose abort is heard before its turn to start never starts.
    expect(held.started.filter(({ signal }) => !signal.aborted)).toEqual([]);
  },
);

serverTest('the heartbeat delivers an abort to a worker that is not listening', async () => {
  const host = await startHost();
  const jobId = await host.enqueue();
  const held = gate();
  await hostOn(host, { prepare: false }).startWorker({ leaseMs: 2000, handlers: { task: held.handler } });
  const { signal } = await held.reach(1);
  await abort(host, jobId);

  await host.until(jobId, 'cancelled');
  expect(signal.reason.message).toBe('The job was aborted.');
});

serverTest('an aborted job whose process is dead is cancelled by its rescue', async () => {
  const host = await startHost();
  const jobId = await host.enqueue({ maxAttempts: 1 });
  const run = startScript(
    host.url,
    'await queue.startWorker({ leaseMs: 1000, handlers: { task: () => new Promise(() => {}) } });',
  );
  await host.until(jobId, 'processing');
  run.child.kill('SIGKILL');
  await abort(host, jobId);
  await host.startWorker({ handlers: { other() {} } });

  await host.until(jobId, { state: 'cancelled', attempts: 1, maxAttempts: 2, lastError: null });
});

test("abort leaves queued jobs and another workspace's alone, and cancel leaves running ones alone", async () => {
  const host = await startHost();
  const [running, queued] = await host.enqueueMany([{}, {}]);
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler } });
  const { signal } = await held.reach(1);

  expect(await abort(host, queued, '999')).toEqual({ changed: 0 });
  expect(await host.queue.abort({ workspaceId: 'other', jobIds: [running] })).toEqual({ changed: 0 });
  expect(await host.queue.cancel({ workspaceId: HOME, jobIds: [running] })).toEqual({ changed: 0 });
  await expect(host.queue.abort({ workspaceId: HOME })).rejects.toThrow('abort: "jobIds" is required.');
  expect(signal.aborted).toBe(false);
  expect(await abort(host, ` #${running}`, running)).toEqual({ changed: 1 });
});
