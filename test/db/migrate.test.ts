import { execFile } from 'node:child_process';
import { appendFileSync, cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { drizzle } from 'drizzle-orm/postgres-js';
import { migrate } from 'drizzle-orm/postgres-js/migrator';
import { MIGRATIONS } from '../../dist/db/migrations.generated.js';
import { createDatabase } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, startHost } from '../support/platform.ts';
import { ROOT, startScript } from '../support/processes.ts';
import { scratchProject } from '../support/scratch.ts';
import { eventually, times } from '../support/waiting.ts';

const drizzleKit = (cwd, ...args) =>
  promisify(execFile)(process.execPath, [join(ROOT, 'node_modules/drizzle-kit/bin.cjs'), ...args], { cwd });

serverTest('five processes migrate an empty database at once', async () => {
  const storage = await createDatabase({ isMigrated: false });
  const runs = times(5, () => startScript(storage.url, 'await queue.migrate(); await queue.close();'));

  expect(await Promise.all(runs.map(({ exited }) => exited))).toEqual([0, 0, 0, 0, 0]);
  expect(await storage.sql`SELECT FROM workqueue.migrations`).toHaveLength(
    readdirSync(join(ROOT, 'drizzle')).filter((name) => name.endsWith('.sql')).length,
  );
  expect(await hostOn(storage).enqueue()).toBe('1');
});

test("an unmigrated database gets one clear message, which leaves the host's transaction alive", async () => {
  const host = hostOn(await createDatabase({ isMigrated: false }));
  const message = /has not been migrated .* Call queue\.migrate\(\) or run "workqueue migrate"\.$/;

  await expect(host.queue.count({ workspaceId: HOME })).rejects.toThrow(message);
  await expect(host.queue.startWorker({ handlers: { task() {} } })).rejects.toThrow(message);
  await host.sql.begin((tx) =>
    expect(host.queue.enqueue({ workspaceId: HOME, type: 'task' }, { tx })).rejects.toThrow(message),
  );
  await host.request('{ workQueue { asOf } }');
  expect(host.logs).toMatchObject([{ error: expect.stringMatching(message) }]);

  await host.queue.migrate();
  await host.queue.migrate();
  expect(await host.enqueue()).toBe('1');
});

test('a database that a newer release migrated is refused', async () => {
  const host = await startHost();
  await host.sql`INSERT INTO workqueue.migrations (version, hash) VALUES (99, '')`;
  for (const call of [host.enqueue, host.queue.migrate])
    await expect(call()).rejects.toThrow(/newer release .* Upgrade the workqueue package\.$/);
});

test('a database that has only the first migration gets the rest', async () => {
  const host = hostOn(await createDatabase({ isMigrated: false }));
  await host.sql.unsafe(`CREATE SCHEMA workqueue; ${readFileSync(join(ROOT, 'drizzle/0000_tables.sql'), 'utf8')};
    CREATE TABLE workqueue.migrations (version integer PRIMARY KEY, hash text); INSERT INTO workqueue.migrations VALUES (1, '')`);
  await expect(host.enqueue()).rejects.toThrow('(version 1 of');

  await host.queue.migrate();
  await host.enqueue();
  expect(await host.queue.count({ workspaceId: HOME })).toBe(1);
});

test("the host's own Drizzle migrations, older and newer than ours, all run", async () => {
  const host = hostOn(await createDatabase({ isMigrated: false }));
  const entries = [];
  async function addAndMigrate(tag, when) {
    entries.push({ tag, when });
    const files = Object.fromEntries(entries.map((entry) => [`${entry.tag}.sql`, `CREATE TABLE ${entry.tag} ()`]));
    await migrate(drizzle(host.sql), {
      migrationsFolder: scratchProject({ ...files, 'meta/_journal.json': JSON.stringify({ entries }) }),
    });
  }
  await addAndMigrate('oldest', 1);
  await host.queue.migrate();
  await addAndMigrate('older', 2);
  await addAndMigrate('newer', 9e12);
  await host.sql`DROP SCHEMA workqueue CASCADE`;
  await host.queue.migrate();

  expect(await host.sql`SELECT FROM oldest, older, newer, workqueue.jobs`).toHaveLength(0);
  expect(await host.sql`SELECT FROM drizzle.__drizzle_migrations`).toHaveLength(3);
});

serverTest("the host's drizzle-kit push leaves our tables alone", async () => {
  const host = await startHost();
  const jobId = await host.enqueue();
  const project = scratchProject({
    'schema.js':
      "import { pgTable, text } from 'drizzle-orm/pg-core'; export const people = pgTable('people', { name: text() });",
  });
  await drizzleKit(project, 'push', '--dialect', 'postgresql', '--schema', 'schema.js', '--url', host.url, '--force');

  expect(await host.sql`SELECT FROM people`).toHaveLength(0);
  expect(await host.getJob(jobId)).toMatchObject({ state: 'queued' });
});

test('every migration since the third says which versions may run beside it', () => {
  const silent = MIGRATIONS.slice(2).filter(
    ({ parts }) => !/^-- Oldest version that may run beside this: \d+$/m.test(parts.join('\n')),
  );
  expect([MIGRATIONS.length > 2, silent]).toEqual([true, []]);
});

/** A copy of this release with one more migration. Gives the URL of its entry. */
function nextRelease(oldest, sql) {
  const project = scratchProject({});
  cpSync(join(ROOT, 'dist'), join(project, 'dist'), { recursive: true });
  const migration = { parts: [`-- Oldest version that may run beside this: ${oldest}\n${sql}`], hash: 'next' };
  appendFileSync(join(project, 'dist/db/migrations.generated.js'), `MIGRATIONS.push(${JSON.stringify(migration)});`);
  return pathToFileURL(join(project, 'dist/queue.js')).href;
}

const deploy = (url, entry) =>
  startScript(
    url,
    `const next = (await import('${entry}')).createWorkQueue({ database: process.env.DATABASE_URL });
    await next.migrate();
    await next.startWorker({ handlers: { task() {} } });
    console.log('started');
    process.on('SIGTERM', () => next.close().then(() => process.exit(0)));`,
  );

serverTest(
  'a rolling deploy over an additive migration, and its rollback, fail no enqueue and lose no job',
  async () => {
    const old = await startHost();
    const tables = (
      await old.sql`SELECT tablename FROM pg_tables WHERE schemaname = 'workqueue' ORDER BY 1 DESC`.values()
    ).flat();
    const additions = tables.map((table) => `ALTER TABLE workqueue.${table} ADD added_later text;`).join('');
    const entry = nextRelease(MIGRATIONS.length, `${additions} CREATE TABLE workqueue.later (id int PRIMARY KEY)`);
    const worker = await old.startWorker({ handlers: { task() {} } });
    const ids = [];
    let [producer, isProducing] = [old, true];
    const producing = (async () => {
      while (isProducing) {
        ids.push(await producer.enqueue({ uniqueKey: ids.length % 2 ? `key-${ids.length}` : null }));
        await producer.read(
          'summaries { health { status } } queuedJobs { nodes { jobId } } finishedJobs { totalCount }',
        );
      }
    })();
    const goOn = async () => {
      const target = ids.length + 20;
      await Promise.race([producing, eventually(() => expect(ids.length).toBeGreaterThan(target))]);
    };

    await goOn();
    const next = deploy(old.url, entry);
    await next.printed('started');
    await goOn();
    await worker.stop();
    // The rollback: this release starts again, and migrates as it always does.
    producer = hostOn(old);
    await producer.queue.migrate();
    await producer.startWorker({ handlers: { task() {} } });
    next.child.kill('SIGTERM');
    await goOn();
    isProducing = false;
    await producing;

    await eventually(async () =>
      expect((await producer.read('finishedJobs { totalCount }')).finishedJobs.totalCount).toBe(ids.length),
    );
    expect([await next.exited, next.stderr, producer.logs]).toEqual([0, '', []]);
  },
);

serverTest('a migration that this release cannot run beside stops it', async () => {
  const storage = await createDatabase();
  await deploy(storage.url, nextRelease(MIGRATIONS.length + 1, 'SELECT')).printed('started');

  await expect(hostOn(storage).enqueue()).rejects.toThrow(
    `needs code of version ${MIGRATIONS.length + 1} or later, and this is version ${MIGRATIONS.length}.`,
  );
});

test('the migrations hold everything in the Drizzle model (if not, run "npm run migration")', async () => {
  const project = scratchProject({});
  cpSync(join(ROOT, 'drizzle'), join(project, 'drizzle'), { recursive: true });
  const { stdout } = await drizzleKit(
    project,
    'generate',
    '--dialect',
    'postgresql',
    '--schema',
    join(ROOT, 'src/db/schema'),
    '--out',
    'drizzle',
  );
  expect(stdout).toContain('No schema changes');
});
