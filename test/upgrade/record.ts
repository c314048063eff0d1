import { writeFileSync } from 'node:fs';
import postgres from 'postgres';
import { startCluster } from '../support/cluster.ts';
import { buildRelease } from '../support/release.ts';
import { eventually, times } from '../support/waiting.ts';
import { answersOf } from './questions.ts';

// Has the last release fill a database, and writes its rows and its answers to version-N.json. Run it once for each release.

const { createWorkQueue, createWorkQueueHandler } = await import(buildRelease());
const cluster = await startCluster();
const sql = postgres(cluster.url, { onnotice() {} });
const queue = createWorkQueue({
  database: cluster.url,
  logger: { warn() {}, error() {} },
  onJobDead: ({ type }) => (type === 'unheard' ? Promise.reject(new Error('The pager is down.')) : undefined),
  types: { retrying: { backoffMs: () => 3_600_000 }, second: { backoffMs: () => 0 } },
});
await queue.migrate();

const add = async (type, more) => (await queue.enqueue({ workspaceId: 'home', type, ...more })).jobId;
const fail = ({ payload }) => Promise.reject(new Error(payload));
const dead = [];
for (const [index, incidentId] of ['inc-1', 'inc-1', 'inc-2', undefined].entries())
  dead.push(await add('dying', { maxAttempts: 1, incidentId, payload: `Order ${1000 + index} was not found` }));
await add('dying', { maxAttempts: 1, workspaceId: 'other', payload: 'The disk is full', workflowId: 'flow' });
await add('unheard', { maxAttempts: 1, payload: 'Nobody was told' });
await add('retrying', { payload: 'Try again', incidentId: 'inc-1', uniqueKey: 'held-by-retry' });
await add('done', { description: 'Done at once', uniqueKey: 'freed' });
await add('second', { payload: 'Only the first time' });
await add('running', { uniqueKey: 'held-by-running', payload: { nested: [1, 'é'] } });
for (const priority of ['LOW', 'NORMAL', 'HIGH', 'CRITICAL'])
  await add('waiting', { priority, description: `A ${priority} job` });
await add('waiting', { agent: 'edge', workflowId: 'flow', uniqueKey: 'held-by-queued' });
await add('waiting', { runAt: new Date('2200-01-01T00:00:00Z'), workspaceId: 'other' });
await queue.cancel({ workspaceId: 'home', jobIds: [await add('waiting', { uniqueKey: 'cancelled' })] });
await queue.schedule({
  workspaceId: 'home',
  key: 'hourly',
  type: 'scheduled',
  everyMs: 3_600_000,
  priority: 'HIGH',
  payload: { from: 'schedule' },
});

const worker = await queue.startWorker({
  handlers: { dying: fail, unheard: fail, retrying: fail, done() {}, second: (job) => job.attempts > 1 || fail(job) },
});
await queue.startWorker({ leaseMs: 1000, handlers: { running: () => new Promise(() => {}) } });
await eventually(async () => {
  const toRun = await sql`
    SELECT FROM workqueue.jobs WHERE (attempts = 0 AND type NOT IN ('waiting', 'scheduled')) OR (type = 'second' AND state <> 'completed')`;
  if (toRun.length > 0) throw new Error('Jobs are still to run.');
});
await worker.stop();
await queue.retry({ workspaceId: 'home', jobId: dead[0], confirm() {}, requestedBy: 'an operator' });
// These leave changes that have not been rolled up.
await queue.enqueueMany(times(3, () => ({ workspaceId: 'other', type: 'waiting' })));

const viewer = ({ headers }) => ({ workspaceId: headers.get('x-workspace') });
const tables = {};
await sql.begin('isolation level repeatable read', async (tx) => {
  for (const [table] of await tx`SELECT tablename FROM pg_tables WHERE schemaname = 'workqueue' ORDER BY 1`.values())
    [[tables[table]]] = await tx.unsafe(`SELECT coalesce(json_agg(each), '[]') FROM workqueue.${table} each`).values();
});
const [{ lastJobId }] = await sql`SELECT last_value::text AS "lastJobId" FROM workqueue.jobs_id_seq`;
const answers = await answersOf(queue, createWorkQueueHandler({ queue, viewer, loadIncidents: () => [] }));
writeFileSync(
  new URL(`./version-${tables.migrations.length}.json`, import.meta.url),
  `${JSON.stringify({ tables, lastJobId, answers })}\n`,
);
await cluster.remove();
process.exit();
