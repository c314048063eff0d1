import { type SQL, sql } from 'drizzle-orm';
import { assignments, columnsOf, insertFrom } from '../db/rows.js';
import { settings as stored } from '../db/schema/settings.js';
import { statement } from '../db/statement.js';
import { LEAST_RETENTION_MS } from '../model/time-windows.js';
import type { WriteContext } from './write-context.js';

const NAMES = ['retentionMs', 'deadRetentionMs'] as const;

function storedValue(name: (typeof NAMES)[number]): SQL {
  return sql`(SELECT ${stored.value} FROM ${stored} WHERE ${stored.name} = ${sql.raw(`'${name}'`)})`;
}

export const RETENTION_MS: SQL = sql`coalesce(${storedValue('retentionMs')}, ${LEAST_RETENTION_MS})`;
export const DEAD_RETENTION_MS: SQL = sql`coalesce(${storedValue('deadRetentionMs')}, ${RETENTION_MS})`;

const STORE = statement()(
  { name: 'text', value: 'float8' },
  (given) =>
    sql`${insertFrom(stored, given)} ON CONFLICT (name) DO UPDATE SET ${assignments(stored, columnsOf(stored, 'excluded'))}`,
);

/** Makes the retention that this queue has set stand for every worker. What it has not set stays as it is. */
export async function storeRetention({ db, settings }: WriteContext): Promise<void> {
  await db.writes.runBatch(NAMES.map((name) => settings[name] !== undefined && STORE({ name, value: settings[name] })));
}
