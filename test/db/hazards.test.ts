import { connect } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, NO_BACKOFF, startHost } from '../support/platform.ts';
import { abandon } from '../support/tables.ts';
import { eventually, gate, inMinutes, sleep, times } from '../support/waiting.ts';

// Jobs move between tables, so each of these races could lose one, leave half of one, or block a worker.
// `startHost` ends every test by checking that each job is in exactly one state, and every count against a recount.

const lockWaits = (host) =>
  host.sql`SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()`;

serverTest('deleting jobs by hand beside busy workers leaves nothing behind, and deadlocks with nobody', async () => {
  const host = await startHost(NO_BACKOFF);
  const others = times(2, () => hostOn(host, NO_BACKOFF));
  const task = ({ payload, attempts }) => (attempts <= payload % 4 ? Promise.reject(new Error('again')) : undefined);
  const workers = await Promise.all(
    others.map((other) => other.startWorker({ handlers: { task }, concurrency: { task: 20 } })),
  );

  for (let round = 0; round < 15; round += 1) {
    const job = (index) => ({
      workspaceId: `w${index % 2}`,
      payload: index,
      uniqueKey: `${round}-${index}`,
      maxAttempts: 3,
      incidentId: 'i',
    });
    await host.enqueueMany(times(400, job));
    await sleep(round * 4);
    await host.sql`DELETE FROM workqueue.jobs WHERE workspace_id = 'w1'`;
    expect(await host.read('summaries { type }', 'w1')).toEqual({ summaries: [] });
  }
  await eventually(async () =>
    expect(await host.read('totals { queued processing }', 'w0')).toEqual({ totals: { queued: 0, processing: 0 } }),
  );
  await Promise.all(workers.map((worker) => worker.stop()));

  expect(
    await host.sql`SELECT FROM workqueue.attempts WHERE job_id NOT IN (SELECT id FROM workqueue.jobs)`,
  ).toHaveLength(0);
  expect(others.flatMap(({ logs }) => logs).filter((log) => /deadlock/.test(JSON.stringify(log)))).toEqual([]);
});

serverTest("an uncommitted delete of a running job holds up no other job's outcome", async () => {
  const host = await startHost();
  const held = gate();
  const [deleted, other] = await host.enqueueMany([{}, {}]);
  await host.startWorker({ handlers: { task: held.handler }, concurrency: { task: 2 } });
  await held.reach(2);
  const undone = host.sql.begin(async (tx) => {
    await tx`DELETE FROM workqueue.jobs WHERE id = ${deleted}`;
    for (const { finish } of held.started) finish();
    await host.until(other, 'completed');
    throw new Error('rolled back');
  });
  await expect(undone).rejects.toThrow('rolled back');

  expect(await host.until(deleted, 'completed')).toMatchObject({ attempts: 1 });
});

serverTest('a job that is being resumed is not pruned', async () => {
  const host = await startHost();
  const [resumed, old] = await host.enqueueMany([{ type: 'idle' }, { type: 'idle' }]);
  await host.queue.cancel({ workspaceId: HOME, jobIds: [resumed, old] });
  await host.age([resumed, old], '2 years');
  await host.sql.begin(async (tx) => {
    await tx`SELECT FROM workqueue.finished_jobs WHERE id = ${resumed} FOR UPDATE`;
    const worker = await host.startWorker({ handlers: { task() {} } });
    await eventually(async () => expect(await host.getJob(old)).toBeNull());
    await worker.stop();
  });
  await host.queue.resume({ workspaceId: HOME, jobIds: [resumed] });

  expect(await host.getJob(resumed)).toMatchObject({ state: 'queued' });
});

serverTest("an open enqueue that met a running job's key does not block that job's completion", async () => {
  const host = await startHost();
  const held = gate();
  const jobId = await host.enqueue({ uniqueKey: 'once' });
  await host.startWorker({ handlers: { task: held.handler } });
  const running = await held.reach(1);
  await host.sql.begin(async (tx) => {
    expect(await host.queue.enqueue({ workspaceId: HOME, type: 'task', uniqueKey: 'once' }, { tx })).toMatchObject({
      jobId,
    });
    running.finish();
    await host.until(jobId, 'completed');
  });
});

serverTest(
  'a queued job that an open enqueue has merged into starts only after the commit, and can be promoted',
  async () => {
    const host = await startHost();
    const [jobId, other] = await host.enqueueMany([{ uniqueKey: 'once' }, {}]);
    await host.sql.begin(async (tx) => {
      await host.queue.enqueue({ workspaceId: HOME, type: 'task', uniqueKey: 'once' }, { tx });
      expect(await host.queue.promote({ workspaceId: HOME, jobIds: [jobId] })).toEqual({ changed: 1 });
      await hostOn(host).startWorker({ handlers: { task() {} } });
      await host.until(other, 'completed');
      expect(await host.getJob(jobId)).toMatchObject({ state: 'queued' });
    });

    await host.until(jobId, 'completed');
  },
);

serverTest('a cancel misses no scheduled job that is being admitted', async () => {
  const host = await startHost();
  const held = gate();
  await host.enqueue();
  await hostOn(host).startWorker({ handlers: { task: held.handler } });
  await held.reach(1);
  const ids = await host.enqueueMany(times(8000, () => ({ runAt: inMinutes(5), workflowId: 'flood' })));
  await host.age(ids, '1 hour');
  await eventually(async () =>
    expect(await host.sql`SELECT FROM workqueue.queued_jobs WHERE is_ready LIMIT 1`).toHaveLength(1),
  );

  expect(await host.queue.cancel({ workspaceId: HOME, filter: { workflowId: 'flood' } })).toEqual({ changed: 8000 });
});

serverTest('two transactions can change the same failure group without waiting for each other', async () => {
  const host = await startHost();
  const [first, second] = await host.runUntilDead([{ incidentId: 'i' }, { incidentId: 'i' }]);
  await host.sql.begin(async (tx) => {
    await tx`DELETE FROM workqueue.jobs WHERE id = ${first}`;
    await connect(host.url, { connection: { lock_timeout: '5s' } })`DELETE FROM workqueue.jobs WHERE id = ${second}`;
    expect(await lockWaits(host)).toHaveLength(0);
    expect(await host.read('failureGroups { jobCount incidentCount }')).toEqual({
      failureGroups: [{ jobCount: 1, incidentCount: 1 }],
    });
  });

  expect(await host.read('failureGroups { jobCount }')).toEqual({ failureGroups: [] });
});

serverTest('the queue works in a database that publishes all its tables', async () => {
  const host = await startHost();
  await host.sql`CREATE PUBLICATION everything FOR ALL TABLES`;
  await host.runUntilDead([{ incidentId: 'i', uniqueKey: 'k' }]);
  await host.enqueue({ runAt: inMinutes(5) });
  await host.startWorker({ handlers: { task() {} } });

  const unrolled = () => host.sql`
    SELECT FROM workqueue.job_count_changes UNION ALL SELECT FROM workqueue.due_count_changes UNION ALL SELECT FROM workqueue.failure_group_changes`;
  await eventually(async () => expect(await unrolled()).toHaveLength(0));
  expect(host.logs).toEqual([]);
});

serverTest('jobs are rescued and schedules fire while the rollup fails', async () => {
  const host = await startHost();
  await host.sql`ALTER TABLE workqueue.job_counts ADD CHECK (false) NOT VALID`;
  const jobId = await host.enqueue();
  await abandon(host.sql, jobId, 'gone');
  await host.queue.schedule({ workspaceId: HOME, key: 'poll', type: 'poll', everyMs: 50 });
  let polls = 0;
  await host.startWorker({ handlers: { poll: () => polls++ } });

  await host.until(jobId, { state: 'queued', attempts: 1 });
  await eventually(() => expect(polls).toBeGreaterThan(2));
  expect(host.logs).toContainEqual(expect.objectContaining({ message: 'workqueue: could not roll up the counts' }));
});

test("a host's helper may truncate every table in one statement", async () => {
  const host = await startHost();
  await host.runUntilDead([{ incidentId: 'i' }]);
  await host.enqueue({ uniqueKey: 'k' });
  const [{ tables }] = await host.sql`
    SELECT string_agg('workqueue.' || tablename, ', ') AS tables FROM pg_tables WHERE schemaname = 'workqueue' AND tablename <> 'migrations'`;
  await host.sql.unsafe(`TRUNCATE ${tables}`);

  expect(await host.read('summaries { type } failureGroups { jobCount }')).toEqual({
    summaries: [],
    failureGroups: [],
  });
});
