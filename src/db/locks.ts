import { type SQL, sql } from 'drizzle-orm';

// Advisory lock keys. The first half spells "wrkq", to keep clear of the host's own.
export const MIGRATION_LOCK: SQL = sql`2003987313, 1`;
export const ROLLUP_LOCK: SQL = sql`2003987313, 2`;
