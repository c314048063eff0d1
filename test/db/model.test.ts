import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { triggersSql } from '../../dist/db/schema/triggers.js';
import { createDatabase } from '../support/database.ts';
import { ROOT } from '../support/processes.ts';
import { RECOUNTED } from '../support/recount.ts';
import { scratchProject } from '../support/scratch.ts';

// What the migrations build, against the source that the code is written from.

const describeTables = async (sql) => [
  ...(await sql`
    SELECT concat_ws(' ', table_name, column_name, udt_name, collation_name, is_nullable, column_default, is_identity) AS line
    FROM information_schema.columns WHERE table_schema = 'workqueue' AND table_name <> 'migrations'
    UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'workqueue' AND tablename <> 'migrations'
    UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'workqueue'::regnamespace AND contype = 'c'
    ORDER BY 1`.values()),
];

const describeTriggers = async (sql) => [
  ...(await sql`
    SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'workqueue'::regnamespace
    UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal ORDER BY 1`.values()),
];

test('the migrations build the tables of the Drizzle model', async () => {
  const { sql } = await createDatabase();
  const migrated = await describeTables(sql);
  const project = scratchProject({});
  const args = ['generate', '--dialect', 'postgresql', '--schema', join(ROOT, 'src/db/schema'), '--out', 'fresh'];
  await promisify(execFile)(process.execPath, [join(ROOT, 'node_modules/drizzle-kit/bin.cjs'), ...args], {
    cwd: project,
  });
  const file = readdirSync(join(project, 'fresh')).find((name) => name.endsWith('.sql'));
  await sql.unsafe(`DROP SCHEMA workqueue CASCADE; ${readFileSync(join(project, 'fresh', file), 'utf8')}`);

  expect(migrated.length).toBeGreaterThan(200);
  expect(migrated).toEqual(await describeTables(sql));
});

test('the migrations build the triggers of triggers.ts (if not, put "npm run triggers" in a new migration)', async () => {
  const { sql } = await createDatabase();
  const migrated = await describeTriggers(sql);
  const functions =
    await sql`SELECT oid::regprocedure::text FROM pg_proc WHERE pronamespace = 'workqueue'::regnamespace`.values();
  await sql.unsafe(`DROP FUNCTION ${functions.join(', ')} CASCADE; ${triggersSql()}`);

  expect(migrated).toEqual(await describeTriggers(sql));
});

test('every table has a replica identity', async () => {
  const { sql } = await createDatabase();

  expect([
    ...(await sql`
      SELECT relname FROM pg_class WHERE relnamespace = 'workqueue'::regnamespace AND relkind = 'r' AND relreplident <> 'f'
        AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary)`),
  ]).toEqual([]);
});

test('the recount after each test knows every counter', async () => {
  const { sql } = await createDatabase();
  const columns =
    await sql`SELECT column_name FROM information_schema.columns WHERE table_name = 'job_counts' AND column_default = '0'`.values();

  expect(columns.flat().sort()).toEqual(RECOUNTED.toSorted());
});
