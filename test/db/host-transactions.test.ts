import { drizzle as drizzleOnPg } from 'drizzle-orm/node-postgres';
import { drizzle as drizzleOnPostgres } from 'drizzle-orm/postgres-js';
import pg from 'pg';
import postgres3 from 'postgres3';
import { RetryRefusedError } from 'workqueue';
import { afterTest } from '../support/cleanup.ts';
import { connect } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, startHost } from '../support/platform.ts';
import { startProxy } from '../support/proxy.ts';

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

for (const [name, transact] of Object.entries(TRANSACTIONS)) {
  serverTest(`a retry commits or rolls back with a transaction of ${name}, which confirm is given`, async () => {
    const host = await startHost();
    const [jobId] = await host.runUntilDead([{ description: AWKWARD.description }]);
    const retry = (tx, verdict) => {
      async function confirm(given, deadJob) {
        expect([given === tx, deadJob]).toEqual([true, await host.getJob(jobId)]);
        await host.queue.enqueue({ workspaceId: HOME, type: 'audit' }, { tx: given });
        return verdict;
      }
      return host.queue.retry({ workspaceId: HOME, jobId, requestedBy: 'user-1', confirm }, { tx });
    };
    const queuedTypes = async () =>
      (await host.read('queuedJobs { nodes { type } }')).queuedJobs.nodes.map(({ type }) => type);

    await expect(
      transact(host.url, (tx) => retry(tx).then(() => Promise.reject(new Error('changed my mind')))),
    ).rejects.toThrow('changed my mind');
    await transact(host.url, async (tx) => {
      await host.queue.enqueue({ workspaceId: HOME, type: 'before' }, { tx });
      await expect(retry(tx, false)).rejects.toBeInstanceOf(RetryRefusedError);
    });
    expect(await queuedTypes()).toEqual(['before']);

    const [first, again] = await transact(host.url, async (tx) => [await retry(tx), await retry(tx)]);
    expect([again, await queuedTypes()]).toEqual([first, ['before', 'audit', 'task']]);
    expect(await host.getJob(first.jobId)).toMatchObject({ description: AWKWARD.description, attempts: 0 });
  });
}

serverTest(
  "confirm may pass the queue's own transaction to enqueue, and what it throws is passed on as it is",
  async () => {
    const host = await startHost();
    const [jobId] = await host.runUntilDead([{}]);
    const request = { workspaceId: HOME, jobId, requestedBy: 'user-1' };
    const enqueue = (tx) => host.queue.enqueue(AWKWARD, { tx });
    const thrown = { reason: 'not even an Error' };

    await expect(
      host.queue.retry({ ...request, confirm: (tx) => enqueue(tx).then(() => Promise.reject(thrown)) }),
    ).rejects.toBe(thrown);
    await host.queue.retry({ ...request, confirm: enqueue });
    expect(await host.queue.count({ workspaceId: HOME })).toBe(2);
  },
);

serverTest("a connect_timeout of the host's stands, in a URL and in a client", async () => {
  const host = await startHost();
  const proxy = await startProxy(host.url, { wakeMs: 5500 });
  const databases = [`${proxy.url}?connect_timeout=30`, connect(proxy.url, { connect_timeout: 30 })];

  await Promise.all(databases.map((database) => hostOn({ database }).enqueue()));
  expect(await host.queue.count({ workspaceId: HOME })).toBe(2);
});
