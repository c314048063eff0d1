import { drizzle as drizzleOnPg } from 'drizzle-orm/node-postgres';
import { drizzle as drizzleOnPostgres } from 'drizzle-orm/postgres-js';
import pg from 'pg';
import postgres3 from 'postgres3';
import { afterTest } from '../support/cleanup.ts';
import { connect } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, startHost } from '../support/platform.ts';

function connect3(url, options) {
  const sql = postgres3(url, options);
  afterTest(() => sql.end({ timeout: 0 }));
  return sql;
}

function connectPg(url) {
  const pool = new pg.Pool({ connectionString: url }).on('error', () => {});
  afterTest(() => pool.end());
  return pool;
}

const TRANSACTIONS = {
  'postgres 4': (url, work) => connect(url).begin(work),
  'postgres 3': (url, work) => connect3(url).begin(work),
  'postgres 3 with camel case': (url, work) => connect3(url, { transform: postgres3.camel }).begin(work),
  'Drizzle on postgres 4': (url, work) => drizzleOnPostgres(connect(url)).transaction(work),
  'Drizzle on postgres 3': (url, work) => drizzleOnPostgres(connect3(url)).transaction(work),
  'Drizzle on pg': (url, work) => drizzleOnPg(connectPg(url)).transaction(work),
  'nested Drizzle on pg': (url, work) => drizzleOnPg(connectPg(url)).transaction((tx) => tx.transaction(work)),
};

const AWKWARD = {
  workspaceId: HOME,
  type: 'task',
  description: `"quoted", {braced}, back\\slash, $1::text, NULL, 'é'`,
  payload: { snake_case: ['"', '\\', null, 1.5], text: '$2' },
  runAt: new Date('2100-01-02T03:04:05.678Z'),
};

for (const [name, transact] of Object.entries(TRANSACTIONS)) {
  serverTest(`enqueues commit or roll back with a transaction of ${name}, and keep every value`, async () => {
    const host = await startHost();
    const failing = transact(host.url, async (tx) => {
      await host.queue.enqueueMany([AWKWARD, AWKWARD], { tx });
      throw new Error('changed my mind');
    });
    await expect(failing).rejects.toThrow('changed my mind');
    expect(await host.queue.count({ workspaceId: HOME })).toBe(0);

    const keyed = { ...AWKWARD, uniqueKey: 'NULL' };
    const results = await transact(host.url, async (tx) => [
      await host.queue.enqueue(AWKWARD, { tx }),
      await host.queue.enqueue(keyed, { tx }),
      ...(await host.queue.enqueueMany([AWKWARD, keyed], { tx })),
    ]);
    expect(results[3].jobId).toBe(results[1].jobId);
    expect(await host.queue.count({ workspaceId: HOME })).toBe(3);
    for (const { jobId } of results) expect(await host.getJob(jobId)).toMatchObject(AWKWARD);
  });
}
