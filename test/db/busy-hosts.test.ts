import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, NO_BACKOFF, startHost } from '../support/platform.ts';
import { countingHandler, eventually, gate, jobsOf, sleep, times } from '../support/waiting.ts';

const KEYED = { workspaceId: HOME, type: 'task', uniqueKey: 'key' };

for (const lock of [
  'ALTER TABLE workqueue.jobs SET (fillfactor = 99)',
  'ALTER TABLE workqueue.processing_jobs ADD note text',
  'LOCK workqueue.workers IN SHARE MODE',
  'LOCK workqueue.jobs, workqueue.queued_jobs, workqueue.processing_jobs, workqueue.workers',
]) {
  serverTest(`running jobs go on through "${lock}" that is held for longer than a lease`, async () => {
    const host = await startHost(NO_BACKOFF);
    const held = gate();
    const ids = await host.enqueueMany([{}, {}]);
    await host.startWorker({ leaseMs: 2000, handlers: { task: held.handler }, concurrency: { task: 2 } });
    await hostOn(host).startWorker({ handlers: { other() {} } });
    await held.reach(2);
    let enqueuing;
    await host.sql.begin(async (tx) => {
      // Tables are locked one by one, so this may lose a deadlock to a statement that takes them in another order.
      await eventually(() => tx.savepoint((attempt) => attempt.unsafe(lock)));
      held.started[0].finish();
      enqueuing = hostOn(host).enqueue({ type: 'other' });
      await sleep(5000);
    });
    await host.until(await enqueuing, 'completed');
    await sleep(1500);
    held.started[1].finish();

    for (const jobId of ids) await host.until(jobId, { state: 'completed', attempts: 1 });
    expect(held.started[1].signal.aborted).toBe(false);
  });
}

serverTest(
  "a bulk action that is under way keeps no other workspace's job waiting, and stays all or none",
  async () => {
    const host = await startHost();
    await host.enqueueMany(jobsOf('flood', 30_000));
    await host.sql.unsafe(`
    CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';
    CREATE TRIGGER stall AFTER INSERT ON workqueue.finished_jobs FOR EACH ROW WHEN (NEW.is_cancelled AND NEW.id = 30000) EXECUTE FUNCTION stall()`);
    let cancelling;
    await host.sql.begin(async (tx) => {
      await tx`SELECT pg_advisory_xact_lock(7)`;
      cancelling = host.queue.cancel({ workspaceId: 'flood', all: true });
      await eventually(async () =>
        expect(await tx`SELECT FROM pg_locks WHERE objid = 7 AND NOT granted`).toHaveLength(1),
      );
      await host.startWorker({ handlers: { task() {} } });
      for (const priority of ['CRITICAL', 'NORMAL', 'LOW'])
        await host.until(await host.enqueue({ priority }), 'completed');
      expect(await host.queue.count({ workspaceId: 'flood' })).toBe(30_000);
    });

    expect(await cancelling).toEqual({ changed: 30_000 });
  },
);

serverTest('callers that repeat a key which an idle transaction holds wait for it, and nobody else does', async () => {
  const host = await startHost();
  const cancelled = await host.enqueue(KEYED);
  await host.queue.cancel({ workspaceId: HOME, jobIds: [cancelled] });
  const [holder, waiting] = await host.sql.begin(async (tx) => {
    const { jobId } = await host.queue.enqueue(KEYED, { tx });
    const calls = [
      ...times(30, () => host.enqueue(KEYED)),
      ...times(12, () => host.enqueueMany([KEYED, { uniqueKey: 'beside' }]).then(([first]) => first)),
      ...times(12, () =>
        host.queue.resume({ workspaceId: HOME, jobIds: [cancelled] }).then(({ changed }) => changed || jobId),
      ),
    ];
    await sleep(300);
    await Promise.all([
      host.enqueue(),
      host.enqueue({ uniqueKey: 'beside' }),
      host.queue.promote({ workspaceId: HOME, all: true }),
    ]);
    return [jobId, calls];
  });

  expect(new Set(await Promise.all(waiting))).toEqual(new Set([holder]));
});

serverTest("an idle transaction that holds a schedule's key holds up that schedule alone", async () => {
  const host = await startHost();
  const seen = [];
  await host.startWorker({ handlers: { task: ({ payload }) => seen.push(payload) } });
  const schedule = (key) =>
    host.queue.schedule({ workspaceId: HOME, key, type: 'task', payload: key, everyMs: 3_600_000 });
  await Promise.all(['held', 'free'].map(schedule));
  await eventually(async () => expect(await host.sql`SELECT FROM workqueue.finished_jobs`).toHaveLength(2));

  const rolledBack = host.sql.begin(async (tx) => {
    await host.queue.enqueue({ ...KEYED, uniqueKey: 'schedule:held' }, { tx });
    await host.sql`UPDATE workqueue.schedules SET next_run_at = now()`;
    await eventually(() => expect(seen.slice(2)).toEqual(['free']));
    throw new Error('changed my mind');
  });
  await expect(rolledBack).rejects.toThrow('changed my mind');
  await eventually(() => expect(seen.slice(2)).toEqual(['free', 'held']));
});

serverTest('at REPEATABLE READ, a key whose holder has finished since can be enqueued twice', async () => {
  const host = await startHost();
  const first = await host.enqueue(KEYED);
  const results = await host.sql.begin('isolation level repeatable read', async (tx) => {
    await tx`SELECT FROM workqueue.jobs`;
    await host.startWorker({ handlers: { task() {} } });
    await host.until(first, 'completed');
    return [await host.queue.enqueue(KEYED, { tx }), await host.queue.enqueue(KEYED, { tx })];
  });

  expect(results).toEqual([
    { jobId: expect.not.stringMatching(`^${first}$`), created: true },
    { jobId: results[0].jobId, created: false },
  ]);
});

serverTest('limits hold, and nothing fails, where the default isolation level is SERIALIZABLE', async () => {
  const storage = await startHost();
  const url = `${storage.url}?default_transaction_isolation=serializable`;
  const hosts = times(4, () => hostOn({ database: url }, { types: { task: { maxRunning: 2 } } }));
  const { seen, task } = countingHandler(3);
  await Promise.all(hosts.map((each) => each.startWorker({ handlers: { task }, concurrency: { task: 4 } })));
  await Promise.all(times(100, (index) => hosts[index % 4].enqueue({ uniqueKey: `key-${index}` })));

  await eventually(() => expect(seen).toEqual({ now: 0, most: 2, done: 100 }));
  expect(hosts.flatMap(({ logs }) => logs)).toEqual([]);
});
