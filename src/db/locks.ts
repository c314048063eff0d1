import { createHash } from 'node:crypto';
import { type SQL, sql } from 'drizzle-orm';
import { type Statement, sqlStateOf, statement } from './statement.js';

// Advisory lock keys. The first half spells "wrkq", to keep clear of the host's own.
export const MIGRATION_LOCK: SQL = sql`2003987313, 1`;
export const ROLLUP_LOCK: SQL = sql`2003987313, 2`;
/** Every claim holds it shared. Whoever has had it exclusively knows that all earlier claims have ended. */
export const CLAIM_LOCK: SQL = sql`2003987313, 3`;

/** The first half of the locks that mark calls for the watchdog. */
export const MARKER_LOCKS: SQL = sql`2003987315`;

/** A lock on a name, by its `lockNumberOf`. Two names that share a number only take turns. */
export function lockOnName(number: SQL): SQL {
  return sql`2003987314, ${number}`;
}

export function lockNumberOf(name: string): number {
  return createHash('sha256').update(name).digest().readInt32BE();
}

const SET_LOCK_TIMEOUT = statement()({ ms: 'text' }, ({ ms }) => sql`SELECT set_config('lock_timeout', ${ms}, true)`);

/** Makes the rest of its transaction wait no longer than this for any lock. */
export function lockTimeout(ms: number): Statement {
  return SET_LOCK_TIMEOUT({ ms: String(Math.ceil(ms)) });
}

export function isLockTimeout(error: unknown): boolean {
  return sqlStateOf(error) === '55P03';
}
