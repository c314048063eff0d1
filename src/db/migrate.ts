import { fileURLToPath } from 'node:url';
import { sql } from 'drizzle-orm';
import { readMigrationFiles } from 'drizzle-orm/migrator';
import { MIGRATION_LOCK } from './locks.js';
import { bind, type Client } from './statement.js';

/** How many migrations this release has. */
const VERSION = 2;

/** Asks the catalog first, because a missing table would abort the transaction, which may be the host's. */
async function versionOf(client: Client): Promise<number> {
  const journal = await bind(
    client,
    sql`SELECT FROM pg_tables WHERE schemaname = 'workqueue' AND tablename = 'migrations'`,
    false,
  );
  if (journal.length === 0) return 0;
  const version = (await bind(client, sql`SELECT FROM workqueue.migrations`, false)).length;
  if (version > VERSION) {
    throw new Error(
      `The database was migrated by a newer release of workqueue (version ${version}, and this one knows ${VERSION}). Upgrade the workqueue package.`,
    );
  }
  return version;
}

export async function checkVersion(client: Client): Promise<void> {
  const version = await versionOf(client);
  if (version < VERSION) {
    throw new Error(
      `The database has not been migrated for this release of workqueue (version ${version} of ${VERSION}). Call queue.migrate() or run "workqueue migrate".`,
    );
  }
}

/** Drizzle's own migrator takes no lock, and would share its journal with the host's. */
export async function migrate(tx: Client): Promise<void> {
  await bind(tx, sql`SELECT pg_advisory_xact_lock(${MIGRATION_LOCK})`, false);
  const version = await versionOf(tx);
  if (version === VERSION) return;
  if (version === 0) {
    // "IF NOT EXISTS" would need the right to create schemas even where an administrator made this one.
    const schemas = await bind(tx, sql`SELECT FROM pg_namespace WHERE nspname = 'workqueue'`, false);
    if (schemas.length === 0) await tx.unsafe('CREATE SCHEMA workqueue');
    await tx.unsafe(
      'CREATE TABLE workqueue.migrations (version integer PRIMARY KEY, hash text NOT NULL, applied_at timestamptz NOT NULL DEFAULT now())',
    );
  }
  const migrations = readMigrationFiles({ migrationsFolder: fileURLToPath(new URL('../../drizzle', import.meta.url)) });
  for (const [index, { sql: statements, hash }] of migrations.entries()) {
    if (index < version) continue;
    await tx.unsafe(statements.join('\n'));
    await bind(tx, sql`INSERT INTO workqueue.migrations (version, hash) VALUES (${index + 1}, ${hash})`, false);
  }
}
