import { createHash } from 'node:crypto';
import { type SQL, sql } from 'drizzle-orm';

// Advisory lock keys. The first half spells "wrkq", to keep clear of the host's own.
export const MIGRATION_LOCK: SQL = sql`2003987313, 1`;
export const ROLLUP_LOCK: SQL = sql`2003987313, 2`;
/** Every claim holds it shared. Whoever has had it exclusively knows that all earlier claims have ended. */
export const CLAIM_LOCK: SQL = sql`2003987313, 3`;

/** A lock on a name, by its `lockNumberOf`. Two names that share a number only take turns. */
export function lockOnName(number: SQL): SQL {
  return sql`2003987314, ${number}`;
}

export function lockNumberOf(name: string): number {
  return createHash('sha256').update(name).digest().readInt32BE();
}
