import { sql } from 'drizzle-orm';
import { causeOfStored } from '../errors/signature.js';
import { retryForAMinute } from './lock-retries.js';
import { lockTimeout, MIGRATION_LOCK } from './locks.js';
import { MIGRATIONS } from './migrations.generated.js';
import type { Pool } from './pool.js';
import { bind, type Client, statement } from './statement.js';
import { VERSION, versionOf } from './version.js';

/** Is told of each long step, in a sentence. */
export type OnProgress = (step: string) => void;

// A migration is SQL in parts. A part may start with one of these comments.
const PROGRESS_MARK = /^\s*-- Progress: (.*)/;
const CAUSES_MARK = /^\s*-- Here the package fills the table "causes"/;

/** Every migration since the third has this line. */
const OLDEST_MARK = /^-- Oldest version that may run beside this: (\d+)$/m;

/** While it waits for a table, the processes that are still running wait behind it. So it gives way, and is tried again. */
const LOCK_WAIT_MS = 200;

const LOCK = statement()({}, () => sql`SELECT pg_advisory_xact_lock(${MIGRATION_LOCK})`);
const FIND_SCHEMA = statement()({}, () => sql`SELECT FROM pg_namespace WHERE nspname = 'workqueue'`);
const NOTE_APPLIED = statement()(
  { version: 'int', hash: 'text' },
  ({ version, hash }) => sql`INSERT INTO workqueue.migrations (version, hash) VALUES (${version}, ${hash})`,
);

const NOTE_OLDEST = statement()(
  { version: 'int', oldest: 'int' },
  ({ version, oldest }) => sql`UPDATE workqueue.migrations SET oldest_version = ${oldest} WHERE version = ${version}`,
);

const ERRORS_AT_ONCE = 5000;
const NEXT_ERRORS = statement<{ number: number; type: string; error: string }>()(
  {},
  () => sql`FETCH ${ERRORS_AT_ONCE} FROM errors_to_group`,
);
const ADD_CAUSES = statement()(
  { numbers: 'int[]', signatures: 'text[]', patterns: 'text[]' },
  ({ numbers, signatures, patterns }) =>
    sql`INSERT INTO pg_temp.causes SELECT * FROM unnest(${numbers}, ${signatures}, ${patterns})`,
);

/** Works out the cause of each stored error by this release's rules, which SQL cannot do. */
async function fillCauses(tx: Client): Promise<void> {
  for (
    let errors = await bind(tx, NEXT_ERRORS({}), false);
    errors.length > 0;
    errors = await bind(tx, NEXT_ERRORS({}), false)
  ) {
    const causes = errors.map(({ type, error }) => causeOfStored(type, error));
    const columns = {
      numbers: errors.map(({ number }) => number),
      signatures: causes.map(({ signature }) => signature),
      patterns: causes.map(({ pattern }) => pattern),
    };
    await bind(tx, ADD_CAUSES(columns), false);
  }
}

async function createJournal(tx: Client): Promise<void> {
  // "IF NOT EXISTS" would need the right to create schemas even where an administrator made this one.
  if ((await bind(tx, FIND_SCHEMA({}), false)).length === 0) await tx.unsafe('CREATE SCHEMA workqueue');
  await tx.unsafe(
    'CREATE TABLE workqueue.migrations (version integer PRIMARY KEY, hash text NOT NULL, applied_at timestamptz NOT NULL DEFAULT now())',
  );
}

/** Drizzle's own migrator takes no lock, and would share its journal with the host's. */
async function migrateIn(tx: Client, onProgress: OnProgress | undefined): Promise<void> {
  // A limit that the host set for its own statements is too short for moving a million jobs.
  await tx.unsafe('SET LOCAL statement_timeout = 0');
  await bind(tx, LOCK({}), false);
  const version = await versionOf({ run: (each) => bind(tx, each, false) });
  if (version >= VERSION) return;
  if (version === 0) await createJournal(tx);
  await bind(tx, lockTimeout(LOCK_WAIT_MS), false);

  for (const [index, { parts, hash }] of MIGRATIONS.entries()) {
    if (index < version) continue;
    for (const part of parts) {
      const step = PROGRESS_MARK.exec(part)?.[1];
      // A new database has no jobs to move, so nothing takes long.
      if (step && version > 0) onProgress?.(step);
      if (CAUSES_MARK.test(part)) await fillCauses(tx);
      await tx.unsafe(part);
    }
    await bind(tx, NOTE_APPLIED({ version: index + 1, hash }), false);
    const oldest = OLDEST_MARK.exec(parts.join('\n'))?.[1];
    if (oldest) await bind(tx, NOTE_OLDEST({ version: index + 1, oldest: Number(oldest) }), false);
  }
}

export function migrate(pool: Pool, onProgress: OnProgress | undefined): Promise<void> {
  return retryForAMinute(() => pool.transaction((tx) => migrateIn(tx, onProgress)), {
    pauseMsAfter: () => LOCK_WAIT_MS,
    failure:
      'The tables of workqueue stayed in use for a minute, so nothing was migrated. End the transactions that use them, and migrate again.',
  });
}
