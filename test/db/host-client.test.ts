import { randomUUID } from 'node:crypto';
import { drizzle } from 'drizzle-orm/postgres-js';
import postgres from 'postgres';
import { afterTest } from '../support/cleanup.ts';
import { administrator, connect, createDatabase } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, startHost } from '../support/platform.ts';
import { gate } from '../support/waiting.ts';

const CLIENTS = {
  'a plain client': (url) => connect(url),
  'a camel-casing client with BigInts': (url) =>
    connect(url, { transform: postgres.camel, types: { bigint: postgres.BigInt } }),
  "Drizzle's client": (url) => drizzle(connect(url)).$client,
  'a client in another time zone and date style': (url) =>
    connect(url, { connection: { TimeZone: 'Asia/Kathmandu', DateStyle: 'ISO, DMY', search_path: 'nowhere' } }),
};

for (const [name, open] of Object.entries(CLIENTS)) {
  serverTest(`${name} works, parses as before, and is left open`, async () => {
    const client = open((await createDatabase({ isMigrated: false })).url);
    const probe = async () => [
      ...(await client`SELECT '2026-01-02Z'::timestamptz AS made_at, '{"a_b":1}'::jsonb AS body, 1::bigint AS big, current_setting('enable_sort')`),
    ];
    const before = await probe();
    const host = hostOn({ database: client });
    await host.queue.migrate();

    const payload = { snake_case: { camelCase: '2026-01-02' } };
    const runAt = new Date('2090-03-04T05:06:07.089Z');
    const job = { workspaceId: HOME, type: 'task', payload, maxAttempts: 1 };
    const [{ jobId }] = await client.begin((tx) => host.queue.enqueueMany([job, { ...job, runAt }], { tx }));
    const held = gate();
    await host.startWorker({ handlers: { task: held.handler } });
    expect(await held.reach(1)).toMatchObject({ jobId, payload });
    held.started[0].fail(new Error('no'));
    await host.until(jobId, 'dead');
    await host.queue.retry({ workspaceId: HOME, jobId, requestedBy: 'user-1', confirm() {} });
    expect(await held.reach(2)).toMatchObject({ payload });
    held.started[1].finish();
    expect(await host.read('queuedJobs { nodes { runAt } }')).toEqual({
      queuedJobs: { nodes: [{ runAt: runAt.toISOString() }] },
    });
    await host.queue.close();

    expect(await probe()).toEqual(before);
  });
}

serverTest('every read works under a role that may only SELECT, in read-only transactions', async () => {
  const admin = await administrator();
  const role = `reader_${randomUUID().slice(0, 8)}`;
  await admin.unsafe(`CREATE ROLE ${role}`);
  afterTest(() => admin.unsafe(`DROP ROLE ${role}`));
  const writer = await startHost();
  await writer.sql.unsafe(
    `GRANT USAGE ON SCHEMA workqueue TO ${role}; GRANT SELECT ON ALL TABLES IN SCHEMA workqueue TO ${role}`,
  );
  const [dead] = await writer.runUntilDead([{ incidentId: 'inc-1' }]);
  const held = gate();
  await writer.enqueueMany([{}, {}]);
  await writer.startWorker({ handlers: { task: held.handler } });
  await held.reach(1);

  const host = hostOn({ database: connect(writer.url, { connection: { role, default_transaction_read_only: true } }) });
  host.addIncident({ id: 'inc-1', title: 'Slow' });
  const read =
    await host.read(`summaries { health { status } latency { p50Seconds } } totals { availableSlots } agents activity { died }
    deadJobs { totalCount nodes { failureGroup { incidents { deadJobs { totalCount nodes { jobId } } } } } } failureGroups { jobCount }
    queuedJobs { totalCount allJobIds nodes { waitReason } } processingJobs { totalCount nodes { worker { agent } } } jobs(jobIds: ["1"]) { type }`);

  expect(read).toMatchObject({
    deadJobs: { totalCount: 1 },
    queuedJobs: { totalCount: 1 },
    processingJobs: { totalCount: 1 },
  });
  expect([await host.queue.count({ workspaceId: HOME }), (await host.getJob(dead)).state]).toEqual([1, 'dead']);
  await expect(host.enqueue()).rejects.toThrow();
});
