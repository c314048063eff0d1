import { execFile } from 'node:child_process';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { drizzle } from 'drizzle-orm/postgres-js';
import { migrate } from 'drizzle-orm/postgres-js/migrator';
import { buildSync } from 'esbuild';
import { createDatabase } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, startHost } from '../support/platform.ts';
import { ROOT, startNode, startScript } from '../support/processes.ts';
import { scratchProject } from '../support/scratch.ts';
import { times } from '../support/waiting.ts';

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

serverTest('a host that is bundled into one file can migrate', async () => {
  const storage = await createDatabase({ isMigrated: false });
  const outfile = join(scratchProject({}), 'host.mjs');
  const contents = `import { createWorkQueue } from 'workqueue';
    const queue = createWorkQueue({ database: process.env.DATABASE_URL });
    await queue.migrate().finally(queue.close);`;
  const banner = { js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);" };
  buildSync({ stdin: { contents, resolveDir: ROOT }, bundle: true, platform: 'node', format: 'esm', banner, outfile });
  const run = startNode([outfile], { DATABASE_URL: storage.url });

  expect([await run.exited, run.stderr]).toEqual([0, '']);
  expect(await hostOn(storage).enqueue()).toBe('1');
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
