import { RetryLater } from 'workqueue';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, NO_BACKOFF, startHost } from '../support/platform.ts';
import { miscounts } from '../support/recount.ts';
import { eventually, gate, inMinutes, sleep, times } from '../support/waiting.ts';

const ALL = { workspaceId: HOME, all: true };
const TIERS = ['CRITICAL', 'HIGH', 'NORMAL', 'LOW'];

test.each([
  ['promote', undefined, 3, ['CRITICAL', 'CRITICAL', 'HIGH', 'NORMAL']],
  ['promote', 'HIGH', 2, ['CRITICAL', 'HIGH', 'HIGH', 'HIGH']],
  ['demote', undefined, 3, ['HIGH', 'NORMAL', 'LOW', 'LOW']],
  ['demote', 'NORMAL', 2, ['NORMAL', 'NORMAL', 'NORMAL', 'LOW']],
])('%s to %s never moves a job the other way, and keeps runAt', async (action, to, changed, priorities) => {
  const host = await startHost();
  const runAt = inMinutes(5);
  const ids = await host.enqueueMany(TIERS.map((priority) => ({ priority, runAt })));

  expect(await host.queue[action]({ ...ALL, to })).toEqual({ changed });
  expect(await Promise.all(ids.map((id) => host.getJob(id)))).toMatchObject(
    priorities.map((priority) => ({ priority, runAt })),
  );
});

test("actions leave running jobs and other workspaces' jobs alone", async () => {
  const host = await startHost();
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler } });
  const running = await host.enqueue();
  await held.reach(1);
  const foreign = await host.enqueue({ workspaceId: 'other', runAt: inMinutes(5) });

  for (const action of ['promote', 'demote', 'cancel', 'resume']) {
    expect(await host.queue[action]({ workspaceId: HOME, jobIds: [running, foreign] })).toEqual({ changed: 0 });
    expect(await host.queue[action](ALL)).toEqual({ changed: 0 });
  }
});

test('resume makes scheduled and backing-off jobs due now', async () => {
  const host = await startHost();
  await host.failOnce([{}]);
  const [, due] = await host.enqueueMany([{ runAt: inMinutes(60) }, {}]);
  const before = await host.getJob(due);

  expect(await host.queue.resume(ALL)).toEqual({ changed: 2 });
  expect((await host.read('queuedJobs { nodes { waitReason } }')).queuedJobs.nodes).toEqual(
    times(3, () => ({ waitReason: 'NO_WORKER' })),
  );
  expect(await host.getJob(due)).toEqual(before);
});

test('resume undoes a cancel, by id only, unless the unique key is taken', async () => {
  const host = await startHost();
  const jobIds = await host.enqueueMany([{ runAt: inMinutes(60) }, { uniqueKey: 'taken' }, { uniqueKey: 'twice' }]);
  const scheduled = await host.getJob(jobIds[0]);
  await host.queue.cancel(ALL);
  jobIds.push(await host.enqueue({ uniqueKey: 'twice' }));
  await host.queue.cancel(ALL);
  await host.enqueue({ uniqueKey: 'taken' });

  expect(await host.queue.resume(ALL)).toEqual({ changed: 0 });
  expect(await host.queue.resume({ workspaceId: HOME, jobIds })).toEqual({ changed: 2 });
  expect(await Promise.all(jobIds.map((id) => host.getJob(id)))).toMatchObject([
    scheduled,
    { state: 'cancelled' },
    { state: 'queued' },
    { state: 'cancelled' },
  ]);
});

test('a slip cannot clear a workspace', async () => {
  const host = await startHost();
  const jobId = await host.enqueue();
  const refused = [
    [{}, 'exactly one of "jobIds", "filter" and "all"'],
    [{ all: true, jobIds: [] }, 'exactly one of'],
    [{ all: false }, '"all" must be true'],
    [{ jobIds: undefined, all: true }, '"jobIds" must be a list'],
    [{ filter: {} }, '"filter" has no condition'],
    [{ filter: { search: '  ' } }, '"filter" has no condition'],
    [{ filter: { workflow: 'flow' } }, '"filter.workflow" is not a known key'],
    [
      { filter: { workflowId: undefined, awaitingRetry: false } },
      '"filter.workflowId" must be a string, got undefined',
    ],
    [{ filter: { agent: null } }, '"filter.agent" must be a string, got null'],
    [{ filter: { agent: '' } }, '"filter.agent" must not be blank'],
    [{ jobIds: [jobId, 'abc'] }, '"jobIds[1]" must be a job id'],
    [{ jobIds: new Array(100_001) }, '"jobIds" must have at most 100000 items'],
    [{ all: true, workspaceId: undefined }, '"workspaceId" must be a string'],
  ];
  for (const [selection, message] of refused)
    await expect(host.queue.cancel({ workspaceId: HOME, ...selection })).rejects.toThrow(message);
  await expect(host.queue.promote({ ...ALL, to: 'TOP' })).rejects.toThrow('"to" must be one of');
  for (const empty of [{ jobIds: [] }, { filter: { types: [] } }, { filter: { priorities: [] } }]) {
    expect(await host.queue.cancel({ workspaceId: HOME, ...empty })).toEqual({ changed: 0 });
  }

  expect(await host.getJob(jobId)).toMatchObject({ state: 'queued', priority: 'NORMAL' });
});

test("a workflow's queued jobs and its jobs awaiting retry are counted and cleared on their own", async () => {
  const host = await startHost();
  await host.failOnce([{ workflowId: 'a' }, { workflowId: 'a' }, { workflowId: 'b' }]);
  await host.enqueueMany([{ workflowId: 'a' }, { workflowId: 'b' }]);
  const of = (awaitingRetry) => ({ workspaceId: HOME, filter: { workflowId: 'a', awaitingRetry } });
  const counts = () =>
    Promise.all([of(true), of(false), { workspaceId: HOME }].map((request) => host.queue.count(request)));

  expect(await counts()).toEqual([2, 1, 5]);
  expect(await host.queue.cancel(of(true))).toEqual({ changed: 2 });
  expect(await counts()).toEqual([0, 1, 3]);
});

serverTest('a bulk action waits for a locked job instead of leaving it behind', async () => {
  const host = await startHost();
  const [, locked] = await host.enqueueMany([{}, {}, {}]);
  let cancelling;
  await host.sql.begin(async (tx) => {
    await tx`SELECT FROM workqueue.queued_jobs WHERE id = ${locked} FOR UPDATE`;
    cancelling = host.queue.cancel(ALL);
    await sleep(200);
  });
  expect(await cancelling).toEqual({ changed: 3 });
});

serverTest(
  'bulk actions, claims, pruning and folding at once never deadlock, cancel a running job or miscount',
  async () => {
    const host = await startHost(NO_BACKOFF);
    const others = times(2, () => hostOn(host, NO_BACKOFF));
    const completed = new Set();
    const task = async ({ jobId, attempts, payload }) => {
      if (payload % 5 === 0 && attempts <= 2) throw new Error(`Fault ${['a', 'b', 'c'][payload % 3]}`);
      completed.add(jobId);
    };
    const old = await host.runUntilDead(
      times(3000, (index) => ({ incidentId: `inc-${index % 9}`, error: new Error('Fault a') })),
      100,
    );
    await host.age(old, '2 days');
    const workers = await Promise.all(
      [host, ...others].map((each) => each.startWorker({ handlers: { task }, concurrency: { task: 20 } })),
    );

    let cancelled = 0;
    async function act({ queue, enqueueMany }, name) {
      for (let round = 0; round < 25; round += 1) {
        const workflowId = `${name}-${round}`;
        const jobs = times(300, (payload) => ({
          workflowId,
          payload,
          priority: TIERS[payload % 4],
          maxAttempts: 2 + (payload % 2),
          incidentId: `inc-${payload % 7}`,
        }));
        const jobIds = await enqueueMany(jobs);
        await queue[round % 2 ? 'promote' : 'demote'](ALL);
        await queue.demote({ workspaceId: HOME, jobIds: jobIds.toReversed() });
        const fresh = { workspaceId: HOME, filter: { workflowId, awaitingRetry: false } };
        const { changed } = await queue.cancel(fresh);
        cancelled += changed;
        expect(await queue.count(fresh)).toBe(0);
        expect(await miscounts(host.sql)).toEqual([]);
      }
    }
    await Promise.all(others.map((each, index) => act(each, index)));
    await eventually(async () =>
      expect(await host.read('totals { queued processing }')).toEqual({ totals: { queued: 0, processing: 0 } }),
    );
    await Promise.all(workers.map((worker) => worker.stop()));

    const rows = await host.sql`SELECT id::text, attempts FROM workqueue.finished_jobs WHERE is_cancelled`;
    expect(rows).toHaveLength(cancelled);
    expect(rows.filter(({ id, attempts }) => completed.has(id) || attempts > 0)).toEqual([]);
    expect(completed.size).toBeGreaterThan(0);
    expect([host, ...others].flatMap(({ logs }) => logs)).toEqual([]);
    await Promise.all([host, ...others].map(({ queue }) => queue.close()));
    expect(
      await host.sql`SELECT deadlocks::int FROM pg_stat_database WHERE datname = current_database()`,
    ).toMatchObject([{ deadlocks: 0 }]);
  },
);

test('resume with a cancelId undoes that cancel exactly, once, and no other', async () => {
  const host = await startHost({ types: { task: { backoffMs: () => 3_600_000 } } });
  const [backingOff] = await host.failOnce([{}]);
  const [scheduled, theirs, unnamed] = await host.enqueueMany([{ runAt: inMinutes(90) }, {}, {}]);
  const jobIds = [backingOff, scheduled, theirs, unnamed];
  const before = await Promise.all([backingOff, scheduled].map((id) => host.getJob(id)));
  await host.queue.cancel({ workspaceId: HOME, jobIds: [theirs], cancelId: 'theirs' });
  await host.queue.cancel({ workspaceId: HOME, jobIds: [unnamed] });
  expect(await host.queue.cancel({ workspaceId: HOME, filter: { awaitingRetry: false }, cancelId: 'mine' })).toEqual({
    changed: 1,
  });

  const undo = { workspaceId: HOME, jobIds, cancelId: 'mine' };
  expect([await host.queue.resume(undo), await host.queue.resume(undo)]).toEqual([{ changed: 1 }, { changed: 0 }]);
  expect(await Promise.all([backingOff, scheduled].map((id) => host.getJob(id)))).toEqual(before);
  expect(await host.ids('finishedJobs')).toEqual([unnamed, theirs]);

  await host.queue.cancel({ workspaceId: HOME, jobIds: [scheduled], cancelId: 'theirs' });
  expect(await host.queue.resume(undo)).toEqual({ changed: 0 });
  await expect(host.queue.resume({ ...ALL, cancelId: 'theirs' })).rejects.toThrow(
    'must have "jobIds" beside "cancelId"',
  );
  await expect(host.queue.cancel({ ...ALL, cancelId: '' })).rejects.toThrow('cancelId');
});

test('a postponed job that has failed before is postponed again when its cancel is undone', async () => {
  const host = await startHost(NO_BACKOFF);
  const jobIds = [await host.enqueue()];
  const errors = [new Error('It failed'), new RetryLater(3_600_000)];
  await host.queue.runDue({ handlers: { task: () => Promise.reject(errors.shift()) } });
  await host.queue.cancel({ workspaceId: HOME, jobIds, cancelId: 'mine' });
  await host.queue.resume({ workspaceId: HOME, jobIds, cancelId: 'mine' });

  expect((await host.read('queuedJobs { nodes { waitReason } }')).queuedJobs.nodes).toEqual([
    { waitReason: 'SCHEDULED' },
  ]);
});
