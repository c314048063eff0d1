import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterTest } from '../support/cleanup.ts';
import { administrator, connect, createDatabase } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn } from '../support/platform.ts';
import { ROOT, startCommand } from '../support/processes.ts';
import { miscounts } from '../support/recount.ts';
import { eventually, times } from '../support/waiting.ts';
import { answersOf } from './questions.ts';

// The rows that version 0.1.0 wrote and the answers that it gave, as record.ts saved them.
const { tables, lastJobId, answers } = JSON.parse(readFileSync(new URL('./version-2.json', import.meta.url), 'utf8'));
const MIGRATIONS = ['0000_tables', '0001_counts'].map((name) =>
  readFileSync(join(ROOT, `drizzle/${name}.sql`), 'utf8'),
);
const idOf = (type) => String(tables.jobs.find((job) => job.type === type).id);

async function releasedDatabase() {
  const storage = await createDatabase({ isMigrated: false });
  await storage.sql.unsafe(`CREATE SCHEMA workqueue; ${MIGRATIONS.join(';')};
    CREATE TABLE workqueue.migrations (version integer PRIMARY KEY, hash text NOT NULL, applied_at timestamptz NOT NULL DEFAULT now());
    ALTER TABLE workqueue.jobs DISABLE TRIGGER USER; SELECT setval('workqueue.jobs_id_seq', ${lastJobId})`);
  for (const [table, rows] of Object.entries(tables)) {
    // A JSON null would be read as no payload at all.
    const payload = rows[0] && 'payload' in rows[0] ? `|| '{"payload": 0}'` : '';
    await storage.sql.unsafe(
      `INSERT INTO workqueue.${table} SELECT (jsonb_populate_record(NULL::workqueue.${table}, CASE WHEN each -> 'payload' = 'null' THEN each ${payload} ELSE each END)).*
      FROM jsonb_array_elements($1::text::jsonb) each`,
      [JSON.stringify(rows)],
    );
  }
  await storage.sql.unsafe(
    `UPDATE workqueue.jobs SET payload = 'null' WHERE payload = '0'; ALTER TABLE workqueue.jobs ENABLE TRIGGER USER`,
  );
  return storage;
}

async function upgradedHost(options) {
  const host = hostOn(await releasedDatabase(), options);
  await host.queue.migrate();
  afterTest(async () => expect(await miscounts(host.sql)).toEqual([]));
  return host;
}

test('the released migrations have not been edited', () => {
  expect(MIGRATIONS.map((text) => createHash('sha256').update(text).digest('hex'))).toEqual(
    tables.migrations.map(({ hash }) => hash),
  );
});

test('every id, cursor, time and count is as the release gave it', async () => {
  const host = await upgradedHost();

  expect(new Set(tables.jobs.map(({ state }) => state)).size).toBe(5);
  expect(await answersOf(host.queue, host.handler)).toEqual(answers);
  expect(await host.enqueue()).toBe(String(Number(lastJobId) + 1));
});

test('recent activity and waits are carried over, with the changes that had not been rolled up', async () => {
  const { sql } = await upgradedHost();
  const sum = (rows, amountOf) => rows.reduce((total, row) => total + amountOf(row), 0);
  const events = [...tables.activity_totals, ...tables.count_changes];
  const [carried] = await sql`
    SELECT sum(enqueues)::int AS enqueued, sum(completions)::int AS completed, sum(failed_attempts)::int AS failed_attempts,
      sum(deaths)::int AS died, (SELECT sum(jobs)::int FROM workqueue.wait_counts) AS waits FROM workqueue.activity_counts`;

  expect(tables.count_changes.length).toBeGreaterThan(0);
  expect(carried).toEqual({
    ...Object.fromEntries(
      ['enqueued', 'completed', 'failed_attempts', 'died'].map((name) => [name, sum(events, (row) => row[name])]),
    ),
    waits: sum(tables.wait_totals, ({ jobs }) => jobs) + sum(tables.count_changes, ({ waits }) => waits?.length ?? 0),
  });
});

test('keys that were held still are, and the others are free', async () => {
  const host = await upgradedHost();
  const keyed = tables.jobs.filter((job) => job.unique_key);
  const ids = await host.enqueueMany(keyed.map(({ type, unique_key }) => ({ type, uniqueKey: unique_key })));

  const stillHeld = keyed.filter(({ id }, index) => String(id) === ids[index]).map((job) => job.unique_key);
  expect(stillHeld.sort()).toEqual(['held-by-queued', 'held-by-retry', 'held-by-running', 'schedule:hourly']);
});

// The longest retention, so that the recorded jobs are not pruned however old the recording is.
const KEEP = { retentionMs: 36_500 * 86_400_000 };

test('the running job is rescued, the schedule fires, and the pending hook is called', async () => {
  const told = [];
  const host = await upgradedHost({
    ...KEEP,
    onJobDead: ({ type }) => told.push(type),
    types: { running: { backoffMs: () => 0 } },
  });
  await host.sql`UPDATE workqueue.dead_job_outbox SET due_at = now()`;
  await host.sql`UPDATE workqueue.schedules SET next_run_at = now()`;
  const ran = [];
  await host.startWorker({ handlers: { running() {}, scheduled: (job) => ran.push(job) } });

  expect(await host.until(idOf('running'), 'completed')).toMatchObject({
    attempts: 2,
    lastError: expect.stringContaining('stopped answering'),
  });
  await eventually(() => expect(told).toEqual(['unheard']));
  await eventually(() => expect(ran.at(-1)).toMatchObject({ priority: 'HIGH', payload: { from: 'schedule' } }));
});

test('an old and a new job with the same error share a group', async () => {
  const host = await upgradedHost(KEEP);
  const retried = tables.jobs.find((job) => job.retry_job_id).retry_job_id;
  await host.queue.cancel({ workspaceId: HOME, jobIds: [String(retried)] });
  await host.runUntilDead([{ type: 'dying', error: new Error('Order 77 was not found') }]);

  expect(await host.read('failureGroups(type: "dying") { jobCount incidentCount }')).toEqual({
    failureGroups: [{ jobCount: 5, incidentCount: 2 }],
  });
});

serverTest('the documented roles keep their rights, and gain none', async () => {
  const admin = await administrator();
  const [app, reader] = ['app', 'reader'].map((role) => `${role}_${process.pid}`);
  await admin.unsafe(`CREATE ROLE ${app}; CREATE ROLE ${reader}`);
  afterTest(() => admin.unsafe(`DROP ROLE ${app}, ${reader}`));
  const storage = await releasedDatabase();
  await storage.sql.unsafe(`GRANT USAGE ON SCHEMA workqueue TO ${app}, ${reader};
    GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA workqueue TO ${app};
    GRANT USAGE ON ALL SEQUENCES IN SCHEMA workqueue TO ${app};
    GRANT SELECT ON ALL TABLES IN SCHEMA workqueue TO ${reader}`);
  await hostOn(storage).queue.migrate();
  const [asApp, asReader] = [app, reader].map((role) =>
    hostOn({ database: connect(storage.url, { connection: { role } }) }, KEEP),
  );

  expect(await answersOf(asReader.queue, asReader.handler)).toEqual(answers);
  await expect(asReader.enqueue()).rejects.toThrow('permission denied');
  await asApp.runUntilDead([{ uniqueKey: 'new' }]);
  await asApp.startWorker({ handlers: { task() {} } });
  await asApp.until(await asApp.enqueue(), 'completed');
  expect(asApp.logs.filter(({ error }) => error)).toEqual([]);
});

serverTest("a migration that fails leaves the release's data as it was", async () => {
  const storage = await releasedDatabase();
  const snapshot = () =>
    Promise.all(Object.keys(tables).map(async (table) => [...(await storage.sql.unsafe(`TABLE workqueue.${table}`))]));
  const before = await snapshot();
  // The view is in the way only after the jobs have been copied.
  await storage.sql`CREATE VIEW report AS SELECT state FROM workqueue.jobs`;
  const host = hostOn(storage);

  await expect(host.queue.migrate()).rejects.toThrow('other objects depend on it');
  expect(await snapshot()).toEqual(before);
  await storage.sql`DROP VIEW report`;
  await host.queue.migrate();
  expect(await answersOf(host.queue, host.handler)).toEqual(answers);
});

serverTest('a producer of 0.1 that is left running loses nothing that it was told is enqueued', async () => {
  const host = hostOn(await releasedDatabase());
  const acknowledged = [];
  async function produce() {
    for (;;) {
      const [{ id }] = await host.sql`
        INSERT INTO workqueue.jobs (run_at, enqueued_at, workspace_id, type, agent, priority, max_attempts, payload)
        VALUES (now(), now(), 'old', 'task', '', 20, 25, 'null') RETURNING id::text`;
      acknowledged.push(id);
    }
  }
  const producers = Promise.allSettled(times(4, produce));
  await eventually(() => expect(acknowledged.length).toBeGreaterThan(20));
  await host.queue.migrate();
  await producers;

  expect(await host.queue.count({ workspaceId: 'old' })).toBe(acknowledged.length);
  expect(await miscounts(host.sql)).toEqual([]);
});

serverTest('the command shows each step', async () => {
  const run = startCommand(['migrate'], { DATABASE_URL: (await releasedDatabase()).url });

  expect(await run.exited).toBe(0);
  expect(run.stdout).toMatch(/Grouping the stored errors.*Moving the queued.*Building the indexes.*up to date/s);
});
