import { OverviewDocument } from '../../src/page/data/operations.generated.ts';
import { afterTest } from '../support/cleanup.ts';
import { startCluster } from '../support/cluster.ts';
import { connect } from '../support/database.ts';
import { clusterTest } from '../support/needs.ts';
import { HOME, hostOn, NO_BACKOFF } from '../support/platform.ts';
import { startProxy } from '../support/proxy.ts';
import { ALL_JOBS, miscounts } from '../support/recount.ts';
import { eventually, gate, sleep } from '../support/waiting.ts';

/** A primary, a streaming replica of it, and a host whose one address leads to the primary for now. */
async function startPair() {
  const primary = await startCluster();
  afterTest(primary.remove);
  const stream = await startProxy(primary.url);
  const replica = await startCluster({}, { replicaOf: stream });
  afterTest(replica.remove);
  const address = await startProxy(primary.url);
  const [onPrimary, sql] = [connect(primary.url), connect(replica.url)];
  const host = hostOn({ database: address.url, sql }, NO_BACKOFF);
  await host.queue.migrate();

  async function caughtUp() {
    const [{ lsn }] = await onPrimary`SELECT pg_current_wal_lsn()::text AS lsn`;
    await eventually(async () =>
      expect(await sql`SELECT WHERE pg_last_wal_replay_lsn() >= ${lsn}::text::pg_lsn`).toHaveLength(1),
    );
  }
  /** The address leads to the replica for a while before that takes writes. */
  async function failOver(readOnlyMs) {
    address.redirect(replica.url);
    await primary.crash();
    await sleep(readOnlyMs);
    await replica.promote();
  }
  return { host, primary, replica, address, stream, onPrimary, sql, caughtUp, failOver };
}

clusterTest('every read works on a replica, and gives what the primary gives', async () => {
  const { host, replica, caughtUp } = await startPair();
  const [dead] = await host.runUntilDead([{ incidentId: 'inc-1' }]);
  await host.enqueueMany([{}, { description: 'Needle' }]);
  await host.queue.pause({ workspaceId: HOME, type: 'poll' });
  await host.queue.schedule({ workspaceId: HOME, key: 'poll', type: 'poll', everyMs: 3_600_000 });
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler } });
  await held.reach(1);
  await caughtUp();
  const reader = hostOn({ database: replica.url });
  for (const each of [host, reader]) each.addIncident({ id: 'inc-1', title: 'Slow' });

  const fields = `summaries { type queued processing dead health { status } latency { p50Seconds } } totals { availableSlots } agents
    deadJobs(first: 5) { totalCount nodes { failureGroup { jobCount incidents { deadJobs { totalCount } } } } } failureGroups { jobCount }
    queuedJobs(filter: { search: "needle" }) { totalCount allJobIds nodes { waitReason } } jobs(jobIds: ["1"]) { history { outcome } }
    processingJobs { nodes { worker { agent } } } finishedJobs { totalCount } retryingGroups { related { type } } pauses { type } schedules { job { jobId } }`;
  expect(await reader.read(fields)).toEqual(await host.read(fields));
  expect((await reader.request(String(OverviewDocument))).errors).toBeUndefined();
  expect([await reader.getJob(dead), await reader.queue.count({ workspaceId: HOME })]).toEqual([
    await host.getJob(dead),
    2,
  ]);
});

for (const isLagging of [false, true]) {
  clusterTest(
    `a replica that is ${isLagging ? 'lagging' : 'in step'} is promoted under load: no job is lost, no outcome strays, and nothing restarts`,
    async () => {
      const { host, stream, onPrimary, sql, caughtUp, failOver } = await startPair();
      if (!isLagging)
        await onPrimary
          .unsafe(`ALTER SYSTEM SET synchronous_standby_names = '*'`)
          .then(() => onPrimary`SELECT pg_reload_conf()`);
      const ran = new Set();
      // Each job says who it is, so that an outcome on the wrong job shows.
      async function task({ payload }) {
        ran.add(payload);
        await sleep(payload % 50 === 0 ? 1500 : 10);
        if (payload % 3 === 0) throw new Error(`Job ${payload} failed`);
      }
      await host.startWorker({ leaseMs: 2000, handlers: { task }, concurrency: { task: 30 } });
      const acknowledged = [];
      let [made, isProducing] = [0, true];
      const producing = (async () => {
        while (isProducing) {
          const payload = ++made;
          const job = { workspaceId: `workspace-${payload % 4}`, payload, maxAttempts: 2 };
          await host.enqueue(job).then(
            () => acknowledged.push(payload),
            () => sleep(50),
          );
        }
      })();
      const goOn = async (jobs) => {
        const target = acknowledged.length + jobs;
        await eventually(() => expect(acknowledged.length).toBeGreaterThan(target));
      };

      await goOn(200);
      await caughtUp();
      if (isLagging) stream.goDown();
      await goOn(200);
      await failOver(1000);
      await goOn(300);
      isProducing = false;
      await producing;

      const jobs = await eventually(async () => {
        const rows = await sql.unsafe(
          `SELECT payload, state, (SELECT array_agg(error) FROM workqueue.attempts WHERE job_id = id) AS errors FROM workqueue.jobs JOIN ${ALL_JOBS} USING (id)`,
        );
        expect(rows.filter(({ state }) => state === 'queued' || state === 'processing')).toEqual([]);
        return rows;
      });
      const isOwn = ({ payload }, error) => error === `Job ${payload} failed` || error.includes('stopped answering');
      const strays = jobs.filter(
        (job) =>
          !ran.has(job.payload) ||
          (job.payload % 3 === 0 && job.state === 'completed') ||
          job.errors?.some((error) => !isOwn(job, error)),
      );
      const kept = new Set(jobs.map(({ payload }) => payload));
      expect(strays).toEqual([]);
      expect(acknowledged.some((payload) => !kept.has(payload))).toBe(isLagging);
      expect(await miscounts(sql)).toEqual([]);
      expect((await host.read('totals { dead }', 'workspace-0')).totals.dead).toBeGreaterThan(0);
    },
  );
}

for (const [report, settle] of [
  ['success', (running) => running.finish()],
  ['failure', (running) => running.fail(new Error('A secret of the first workspace'))],
]) {
  clusterTest(`the ${report} of a job that a failover lost does not land on the job that is given its id`, async () => {
    const { host, replica, address, stream, primary, caughtUp } = await startPair();
    await caughtUp();
    stream.goDown();
    const jobId = await host.enqueue({ maxAttempts: 1 });
    const [old, fresh] = [gate(), gate()];
    const worker = await host.startWorker({ workspaceId: HOME, leaseMs: 600_000, handlers: { task: old.handler } });
    const running = await old.reach(1);
    await primary.crash();
    await replica.promote();
    const after = hostOn({ database: replica.url });
    expect(await after.enqueue({ workspaceId: 'other', maxAttempts: 1 })).toBe(jobId);
    await after.startWorker({ handlers: { task: fresh.handler } });
    await fresh.reach(1);

    address.redirect(replica.url);
    settle(running);
    await worker.drain();
    expect(await after.getJob(jobId, 'other')).toMatchObject({ state: 'processing', lastError: null });
  });
}

clusterTest('a worker and a producer that reach a read-only node leave it when the address moves on', async () => {
  const { host, primary, replica, address, onPrimary, caughtUp } = await startPair();
  await host.startWorker({ handlers: { task() {} } });
  await host.until(await host.enqueue(), 'completed');
  await caughtUp();
  address.redirect(replica.url);
  address.cut();
  await eventually(() => expect(host.enqueue()).rejects.toThrow('read-only'));
  await eventually(() => expect(JSON.stringify(host.logs)).toMatch(/read-only|recovery/));
  await sleep(1500);

  address.redirect(primary.url);
  await host.until(await eventually(() => host.enqueue()), 'completed');
  await eventually(async () =>
    expect(await onPrimary`SELECT FROM pg_stat_activity WHERE query ILIKE 'listen%'`).toHaveLength(1),
  );
});
