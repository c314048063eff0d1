import postgres from 'postgres';
import { withDatabase } from '../support/cluster.ts';
import { eventually, inMinutes, times } from '../support/waiting.ts';
import { progress } from './measure.ts';

export const WORKSPACE = 'bench';
export const TYPES = ['investigation', 'follow-up', 'runbook', 'postmortem', 'classification', 'connector-poll'];
export const TIERS = ['CRITICAL', 'HIGH', 'NORMAL', 'LOW'];
export const FIRST_SCREEN = (page = 'first: 50') => `{ workQueue {
  summaries { type queued processing dead oldestWaitingSeconds }
  deadJobs(${page}) { nodes { jobId type attempts lastError failedAt incident { title url } } pageInfo { hasNextPage endCursor } } } }`;

export const errorOf = (index) =>
  new Error(
    `The model service responded with HTTP ${[500, 502, 503][index % 3]} after ${index % 977} ms (request req_${index}x)`,
  );

let made = 0;

/** A new database with a table of incidents. */
export async function freshDatabase(server) {
  const name = `bench_${process.pid}_${made++}`;
  await server.sql`CREATE DATABASE ${server.sql(name)}`;
  const url = withDatabase(server.url, name);
  const sql = postgres(url, { onnotice() {} });
  await sql`CREATE TABLE incidents AS SELECT 'inc-' || n AS id, 'Incident number ' || n AS title, '/incidents/' || n AS url FROM generate_series(0, 9999) n`;
  await sql`ALTER TABLE incidents ADD PRIMARY KEY (id)`;
  await sql`ANALYZE incidents`;
  const drop = () => sql.end({ timeout: 0 }).then(() => server.sql`DROP DATABASE ${server.sql(name)} WITH (FORCE)`);
  return { url, sql, drop };
}

/** Whether a table of count changes has rows. They are looked up, since they differ from release to release. */
async function hasChanges(sql) {
  const tables =
    await sql`SELECT tablename FROM pg_tables WHERE schemaname = 'workqueue' AND tablename LIKE '%changes'`.values();
  return (
    (await sql.unsafe(`${tables.map(([table]) => `SELECT FROM workqueue.${table}`).join(' UNION ALL ')} LIMIT 1`))
      .length > 0
  );
}

/** A migrated queue with ways to fill and read it, all through the public API. */
export async function freshQueue(server, entry = '../../dist/bundle/index.js') {
  const { createWorkQueue, createWorkQueueHandler } = await import(entry);
  const database = await freshDatabase(server);
  const { url, sql } = database;
  const queue = createWorkQueue({ database: url });
  await queue.migrate();
  const handler = createWorkQueueHandler({
    queue,
    viewer: ({ headers }) => ({ workspaceId: headers.get('x-workspace'), mayReadAll: true }),
    loadIncidents: (_, ids) => sql`SELECT id, title, url FROM incidents WHERE id = ANY(${ids})`,
  });

  async function add(count, make) {
    for (let done = 0; done < count; done += 100_000) {
      if (count > 100_000) progress(`enqueuing ${done.toLocaleString('en-US')} of ${count.toLocaleString('en-US')}`);
      await queue.enqueueMany(
        times(Math.min(100_000, count - done), (index) => ({ workspaceId: WORKSPACE, ...make(done + index) })),
      );
    }
  }

  /** Real workers fail each job once. Call it before other due jobs of these types are added. */
  async function addFailed(count, make, error = errorOf) {
    const types = new Set(times(Math.min(count, 1000), (index) => make(index).type));
    await add(count, (index) => ({ maxAttempts: 1, ...make(index), payload: index }));
    let failed = 0;
    const fail = ({ payload }) => {
      failed += 1;
      throw error(payload);
    };
    const each = (value) => Object.fromEntries([...types].map((type) => [type, value]));
    const failing = createWorkQueue({
      database: url,
      logger: { warn() {}, error() {} },
      types: each({ backoffMs: () => 86_400_000 }),
    });
    await failing.startWorker({ handlers: each(fail), concurrency: each(Math.ceil(1000 / types.size)) });
    await eventually(() => failed >= count || Promise.reject(new Error('Jobs are still failing.')), 600_000);
    await failing.close();
  }

  async function read(query, workspaceId = WORKSPACE, variables = undefined) {
    const request = {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'x-workspace': workspaceId },
      body: JSON.stringify({ query, variables }),
    };
    const { data, errors } = JSON.parse(await (await handler.fetch('http://localhost/graphql', request)).text());
    if (errors) throw new Error(errors[0].message);
    return data;
  }

  const rolledUp = () =>
    eventually(async () => !(await hasChanges(sql)) || Promise.reject(new Error('Not rolled up.')), 120_000);
  /** Saves waiting a minute for the sweep. A recount leaves the starts of the lanes as that does. */
  const swept = () => rolledUp().then(() => queue.recount());

  return { ...database, queue, add, addFailed, read, rolledUp, swept, drop: () => queue.close().then(database.drop) };
}

/** A tenth is dead. Half of the rest is scheduled over the next month. With many workspaces, half of all is in ours. */
export async function ordinaryQueue(server, size, workspaces = 1, entry = undefined) {
  const filled = await freshQueue(server, entry);
  const job = (index) => ({
    workspaceId: workspaces === 1 || index % 14 < 7 ? WORKSPACE : `tenant-${Math.floor(index / 14) % (workspaces - 1)}`,
    type: TYPES[index % 6],
    incidentId: `inc-${Math.floor(index / 3) % 10_000}`,
    description: `Look into alert number ${index}`,
  });
  await filled.addFailed(size / 10, job);
  await filled.add(size * 0.9, (index) => ({
    ...job(index),
    runAt: index % 12 < 6 ? inMinutes(600 + (index % 43_201)) : undefined,
  }));
  await filled.rolledUp();
  await filled.sql`VACUUM ANALYZE`;
  return filled;
}
