import { once } from 'node:events';
import { connect, createDatabase } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn } from '../support/platform.ts';
import { abandon } from '../support/tables.ts';
import { eventually, inMinutes, jobsOf, sleep, times } from '../support/waiting.ts';

const TIERS = ['CRITICAL', 'HIGH', 'NORMAL', 'LOW'];
const PAGE = '{ totalCount nodes { jobId } pageInfo { hasNextPage hasPreviousPage } }';

/** Half is scheduled for later. A third is assigned to an offline agent, and comes first in line. */
const backlog = (count) =>
  times(count, (index) => ({
    type: index % 5 ? 'task' : 'other',
    priority: TIERS[(index >> 1) % 4],
    runAt: index % 2 ? inMinutes(60 + (index % 5000)) : undefined,
    agent: index < count / 3 ? 'offline' : undefined,
    workflowId: `flow-${index % 1000}`,
    incidentId: `inc-${index % 1000}`,
  }));

const dead = (count) =>
  times(count, (index) => ({
    type: 'doomed',
    incidentId: `inc-${index % 1000}`,
    workflowId: `flow-${index % 1000}`,
    error: new Error(
      index % 2 ? 'Common' : `Unique ${index.toString(10).replace(/\d/g, (digit) => 'ghijklmnop'[digit])}`,
    ),
  }));

const READS = [
  'summaries { queued oldestWaitingSeconds health { status } latency { p50Seconds } } totals { availableSlots } agents activity { died }',
  ...[
    '',
    'last: 50',
    'filter: { agent: "offline" }',
    'filter: { awaitingRetry: true }',
    'filter: { workflowId: "flow-7" }',
    'filter: { incidentId: "inc-7" }',
    'filter: { types: ["other"], priorities: [LOW] }',
  ].map((given) => `queuedJobs${given && `(${given})`} ${PAGE}`),
  ...[
    'first: 50',
    'last: 50',
    'filter: { types: ["doomed", "task"] }',
    'filter: { retried: true }',
    'filter: { workflowId: "flow-7" }',
    'filter: { incidentId: "inc-7" }',
    'filter: { signature: "none" }',
  ].map((given) => `deadJobs(${given}) ${PAGE}`),
  'failureGroups { jobCount firstFailedAt incidents { title } } typed: failureGroups(type: "doomed") { jobCount }',
  'deadJobs { nodes { failureGroup { jobCount } incident { deadJobs(first: 2) { nodes { jobId } } } } }',
  ...[
    'first: 50',
    'last: 50',
    'filter: { outcome: CANCELLED, types: ["task"] }',
    'filter: { incidentId: "inc-7" }',
  ].map((given) => `finishedJobs(${given}) ${PAGE}`),
  'retryingGroups { jobCount firstFailedAt incidents { title } related { jobCount } } failureGroups { related { jobCount } }',
  'queuedJobs(filter: { awaitingRetry: true }) { nodes { history { number } failureGroup { jobCount } } }',
  'queuedJobs { nodes { waitReason } } pauses { since } schedules { job { jobId } }',
  `processingJobs ${PAGE} jobs(jobIds: ["5", "50"]) { jobId }`,
];

async function workOnce(host, options) {
  let started = 0;
  const worker = await host.startWorker({
    ...options,
    handlers: { task: () => ++started >= 5 && void worker.drain() },
  });
  await eventually(() => expect(started).toBeGreaterThanOrEqual(5));
  await worker.stop();
}

const OPERATIONS = [
  ...READS.map((fields) => [fields, (host) => host.read(fields)]),
  [
    'figures of lanes that have changes',
    async (host) => {
      await host.enqueueMany(backlog(16));
      await Promise.all([host.queue.stats(), host.read('totals { oldestWaitingSeconds }')]);
    },
  ],
  ['a shared worker', (host) => workOnce(host, {})],
  ['a dedicated worker', (host) => workOnce(host, { workspaceId: HOME })],
  ['a taken unique key', (host) => host.enqueueMany([{ uniqueKey: 'key' }, { uniqueKey: 'key' }])],
  ['a bulk action by ids', (host) => host.queue.resume({ workspaceId: HOME, jobIds: ['3', '30'] })],
  [
    'a bulk action by workflow',
    (host) => host.queue.demote({ workspaceId: HOME, filter: { workflowId: 'flow-9', priorities: ['CRITICAL'] } }),
  ],
];

const LARGE_TABLES = [
  'jobs',
  'queued_jobs',
  'dead_jobs',
  'finished_jobs',
  'unique_keys',
  'attempts',
  'failure_groups',
  'affected_incidents',
].map((name) => `workqueue.${name}`);

/** The rows and buffers of the large tables that this connection has touched so far. */
async function touched(sql, tables = LARGE_TABLES) {
  await sql`SELECT pg_stat_force_next_flush()`;
  const [totals] = await sql`
    WITH large AS (SELECT unnest(${tables}::text[]::regclass[]) AS relid)
    SELECT (
        (SELECT sum(seq_tup_read) FROM pg_stat_all_tables JOIN large USING (relid)) +
        (SELECT sum(idx_tup_read) FROM pg_stat_all_indexes JOIN large USING (relid))
      )::int AS rows,
      (SELECT sum(heap_blks_hit + heap_blks_read + idx_blks_hit + idx_blks_read) FROM pg_statio_all_tables JOIN large USING (relid))::int AS buffers`;
  return totals;
}

/** An open transaction anywhere on the server, such as another test's, keeps old index entries from being marked. */
async function olderTransactionsEnded(sql) {
  const [{ now }] = await sql`SELECT pg_current_xact_id()::text AS now`;
  await eventually(async () =>
    expect(await sql`SELECT WHERE pg_snapshot_xmin(pg_current_snapshot()) > ${now}::text::xid8`).toHaveLength(1),
  );
}

const STATISTICS = {
  'an empty table': (host) => host.sql`ANALYZE`,
  'a small table': (host) => host.enqueueMany(backlog(30)).then(() => host.sql`ANALYZE`),
  'an idle queue': async (host) => {
    await host.enqueueMany(backlog(5000));
    await host.queue.cancel({ workspaceId: HOME, all: true });
    await host.sql`VACUUM ANALYZE`;
  },
};

for (const [taken, analyze] of Object.entries(STATISTICS)) {
  serverTest(
    `at 70,000 jobs, plans made with the statistics of ${taken} touch only what they answer with`,
    async () => {
      const storage = await createDatabase();
      // One connection, so that the plans made while the table is small are the ones that are measured.
      const sql = connect(storage.url, { max: 1 });
      const host = hostOn({ database: sql, sql }, { types: { flaky: { backoffMs: () => 3_600_000 } } });
      for (const { name } of await sql`SELECT tablename AS name FROM pg_tables WHERE schemaname = 'workqueue'`) {
        await sql`ALTER TABLE workqueue.${sql(name)} SET (autovacuum_enabled = off)`;
      }
      host.loadIncidents = (_, ids) => ids.map((id) => ({ id, title: id }));
      await analyze(host);
      await host.runUntilDead(dead(4));
      await host.enqueueMany(backlog(100));
      for (const [, operation] of OPERATIONS) await operation(host);

      await host.runUntilDead(dead(10_000), 500);
      await host.failOnce(
        times(5000, () => ({ type: 'flaky' })),
        500,
      );
      await host.enqueueMany(backlog(10_000));
      await host.queue.cancel({ workspaceId: HOME, filter: { types: ['task', 'other'] } });
      await host.enqueueMany(backlog(55_000));
      await olderTransactionsEnded(sql);
      const costly = [];
      for (const [name, operation] of OPERATIONS) {
        // The first run also steps over the index entries of jobs that have moved on, and marks them.
        await operation(host);
        const before = await touched(sql);
        await operation(host);
        const after = await touched(sql);
        const [rows, buffers] = [after.rows - before.rows, after.buffers - before.buffers];
        if (rows > 600 || buffers > 1200 || buffers === 0) costly.push({ name, rows, buffers });
      }
      expect(costly).toEqual([]);

      // Once the changes are rolled up, the figures come from the counts alone.
      await eventually(async () => expect(await sql`TABLE workqueue.job_count_changes`).toHaveLength(0));
      const before = await touched(sql);
      expect(await host.queue.stats()).not.toEqual([]);
      expect(await touched(sql)).toEqual(before);
    },
  );
}

const inManyWorkspaces = (more) => times(10_000, (index) => jobsOf(`workspace-${index}`, 2, more)).flat();
const flood = () => jobsOf('flood', 100_000, { priority: 'HIGH' });

/** What else is queued beside 20,000 due jobs of one workspace. */
const SURROUNDINGS = {
  '10,000 workspaces with due work': (host) => host.enqueueMany(inManyWorkspaces()),
  '10,000 workspaces with work for later': (host) => host.enqueueMany(inManyWorkspaces({ runAt: inMinutes(60) })),
  '100,000 paused jobs ahead': (host) =>
    host.queue.pause({ workspaceId: 'flood' }).then(() => host.enqueueMany(flood())),
  '100,000 jobs ahead whose workspace is at its limit': (host) => host.enqueueMany(flood()),
  '100,000 jobs ahead of a type that is paused in 10,000 workspaces': async (host) => {
    await host.queue.pause({ allWorkspaces: true, type: 'other' });
    await host.enqueueMany(times(5, () => inManyWorkspaces({ type: 'other', priority: 'HIGH' })).flat());
  },
};

/** The buffers that a worker touches for each of its first 2,000 jobs. Those of the flood never end. */
async function buffersPerJob(surround) {
  const storage = await createDatabase();
  const sql = connect(storage.url, { max: 1 });
  const host = hostOn({ database: sql, sql }, { types: { task: { maxRunningPerWorkspace: 24 } } });
  await sql`ALTER TABLE workqueue.queued_jobs SET (autovacuum_enabled = off)`;
  await surround(host);
  await host.enqueueMany(jobsOf(HOME, 20_000));
  await olderTransactionsEnded(sql);
  const before = await touched(sql);
  let done = 0;
  const task = ({ workspaceId }, { signal }) =>
    workspaceId === 'flood' ? once(signal, 'abort') : ++done === 2000 && void worker.drain();
  const worker = await host.startWorker({ handlers: { task, other() {} }, concurrency: { task: 48 } });
  await eventually(() => expect(done).toBeGreaterThanOrEqual(2000));
  await worker.stop({ graceMs: 0 });
  return ((await touched(sql)).buffers - before.buffers) / done;
}

for (const [name, surround] of Object.entries(SURROUNDINGS)) {
  serverTest(`a claim touches about as many buffers with ${name} as without`, async () => {
    const alone = await buffersPerJob(() => {});
    const ratio = (await buffersPerJob(surround)) / alone;
    expect(alone).toBeGreaterThan(1);
    expect(ratio).toBeLessThan(1.7);
  });
}

serverTest(
  'under an open snapshot, figures, verdicts and the backlog do not step over the jobs that have passed',
  async () => {
    const storage = await createDatabase();
    const sql = connect(storage.url, { max: 1 });
    const host = hostOn({ database: sql, sql });
    for (const table of ['queued_jobs', 'processing_jobs'])
      await sql`ALTER TABLE workqueue.${sql(table)} SET (autovacuum_enabled = off)`;
    await storage.sql.begin('isolation level repeatable read', async (tx) => {
      await tx`SELECT FROM workqueue.jobs`;
      await host.enqueueMany(jobsOf(HOME, 5000));
      let done = 0;
      const worker = await host.startWorker({ handlers: { task: () => ++done }, concurrency: { task: 100 } });
      await eventually(() => expect(done).toBe(5000));
      await worker.stop();
      const [running, ...waiting] = await host.enqueueMany(jobsOf(HOME, 3));
      await abandon(sql, running, 'gone');
      await eventually(async () => expect(await sql`TABLE workqueue.job_count_changes`).toHaveLength(0));

      const before = await touched(sql, ['workqueue.queued_jobs', 'workqueue.processing_jobs']);
      expect(
        await host.read(
          'summaries { processing oldestWaitingSeconds health { status } } queuedJobs { nodes { jobId } }',
        ),
      ).toEqual({
        summaries: [{ processing: 1, oldestWaitingSeconds: expect.any(Number), health: { status: 'NO_WORKERS' } }],
        queuedJobs: { nodes: waiting.map((jobId) => ({ jobId })) },
      });
      const rows = (await touched(sql, ['workqueue.queued_jobs', 'workqueue.processing_jobs'])).rows - before.rows;
      expect(rows).toBeGreaterThan(0);
      // Two reads each begin at a block of 256 ids. Without the starts, each would pass all 5,000 jobs.
      expect(rows).toBeLessThan(600);
    });
  },
);

serverTest('a job that is enqueued into a paused backlog does not make an idle worker read that backlog', async () => {
  const sql = connect((await createDatabase()).url, { max: 1 });
  const host = hostOn({ database: sql, sql });
  await sql`ALTER TABLE workqueue.queued_jobs SET (autovacuum_enabled = off)`;
  await host.queue.pause({ workspaceId: 'flood' });
  await host.enqueueMany(jobsOf('flood', 20_000));
  await host.startWorker({ handlers: { task() {} } });
  await host.until(await host.enqueue(), 'completed');

  const before = await touched(sql);
  for (const _ of times(5, Number)) await host.enqueue({ workspaceId: 'flood' }).then(() => sleep(50));
  expect((await touched(sql)).rows - before.rows).toBeLessThan(1000);
});
