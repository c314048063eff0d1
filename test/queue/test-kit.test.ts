import { once } from 'node:events';
import { PermanentError, RetryLater } from 'workqueue/queue';
import { HOME, startHost } from '../support/platform.ts';
import { gate, inMinutes, times } from '../support/waiting.ts';

async function collect(jobs) {
  const all = [];
  for await (const job of jobs) all.push(job);
  return all;
}

test('runDue runs the due jobs and those that they enqueue, in order, and gives them as they are then', async () => {
  const dead = [];
  const host = await startHost({ onJobDead: async ({ jobId }) => dead.push(jobId) });
  const [parent, doomed, flaky, postponed] = await host.enqueueMany([
    { payload: 'parent' },
    { payload: [], priority: 'HIGH' },
    { payload: 'flaky' },
    { payload: 'later' },
    { runAt: inMinutes(5) },
    { type: 'unhandled' },
    { agent: 'elsewhere' },
  ]);
  let child;
  async function task({ payload }) {
    if (Array.isArray(payload)) throw new PermanentError('Gone');
    if (payload === 'flaky') throw new Error('It failed');
    if (payload === 'later') throw new RetryLater(60_000);
    if (payload === 'parent') child = await host.enqueue();
  }

  const ran = await host.queue.runDue({ handlers: { task } });
  expect(ran).toEqual(await Promise.all([doomed, parent, flaky, postponed, child].map((jobId) => host.getJob(jobId))));
  expect(ran.map(({ state }) => state)).toEqual(['dead', 'completed', 'queued', 'queued', 'completed']);
  expect([dead, await host.queue.runDue({ handlers: { task } })]).toEqual([[doomed], []]);
  expect(await host.queue.runDue({ handlers: { task }, agent: 'elsewhere' })).toMatchObject([{ state: 'completed' }]);
});

test('includeScheduled runs later jobs in the order of their times, through every retry, and obeys pauses', async () => {
  const host = await startHost();
  await host.queue.pause({ workspaceId: 'paused' });
  const [last, first] = await host.enqueueMany([
    { runAt: inMinutes(90), priority: 'HIGH', maxAttempts: 4, payload: true },
    { runAt: inMinutes(5) },
    { runAt: inMinutes(1), workspaceId: 'paused' },
  ]);
  const task = ({ payload }) => payload && Promise.reject(new Error('It failed'));

  expect(await host.queue.runDue({ handlers: { task }, includeScheduled: true })).toMatchObject([
    { jobId: first, state: 'completed' },
    { jobId: last, state: 'dead', attempts: 4 },
  ]);
});

test('runDue delivers an abort, and refuses wrong options', async () => {
  const host = await startHost();
  await host.enqueue();
  const task = ({ jobId }, { signal }) =>
    Promise.all([once(signal, 'abort'), host.queue.abort({ workspaceId: HOME, jobIds: [jobId] })]);

  expect(await host.queue.runDue({ handlers: { task } })).toMatchObject([{ state: 'cancelled' }]);
  await expect(host.queue.runDue({ handlers: {} })).rejects.toThrow('runDue: "handlers" must have a handler');
});

test('runDue stops at a job that never ends, and says so', async () => {
  const host = await startHost();
  const jobId = await host.enqueue();
  const running = host.queue.runDue({ handlers: { task: () => Promise.reject(new RetryLater(0)) } });

  await expect(running).rejects.toThrow(`Job ${jobId} of type "task" may be postponed or enqueued again without end`);
  expect(await host.getJob(jobId)).toMatchObject({ state: 'queued' });
});

test("listJobs streams a workspace's jobs in each state, as getJob gives them", async () => {
  const host = await startHost();
  const dead = await host.runUntilDead([{}]);
  const completed = [await host.enqueue()];
  await host.queue.runDue({ handlers: { task() {} } });
  const cancelled = [await host.enqueue()];
  await host.queue.cancel({ workspaceId: HOME, all: true });
  const [running, ...queued] = await host.enqueueMany(
    times(251, (index) => ({ payload: { index }, workflowId: `flow-${index % 2}` })),
  );
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler } });
  await held.reach(1);
  await host.enqueue({ workspaceId: 'other' });
  const list = (state, filter) => collect(host.queue.listJobs({ workspaceId: HOME, state, filter }));

  for (const [state, ids] of Object.entries({ dead, completed, cancelled, processing: [running], ' Queued': queued })) {
    expect(await list(state)).toEqual(await Promise.all(ids.map((jobId) => host.getJob(jobId))));
  }
  expect(await list('queued', { workflowId: 'flow-1' })).toHaveLength(125);
  expect(() => list('failed')).toThrow(
    'listJobs: "state" must be one of queued, processing, dead, completed, cancelled',
  );
  expect(() => list('dead', { awaitingRetry: true })).toThrow('"filter.awaitingRetry" is not a known key');
});

test('the jobs of a listing may be changed while it is read', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany(times(230, () => ({})));
  const seen = [];
  for await (const { jobId } of host.queue.listJobs({ workspaceId: HOME, state: 'queued' })) {
    seen.push(jobId);
    await host.queue.cancel({ workspaceId: HOME, jobIds: [jobId] });
  }

  expect(seen).toEqual(ids);
});
