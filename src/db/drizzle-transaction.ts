import { PgDialect } from 'drizzle-orm/pg-core';
import { PostgresJsSession, PostgresJsTransaction } from 'drizzle-orm/postgres-js';
import type postgres from 'postgres';
import { UNKNOWN_TYPE } from './statement.js';

export type DrizzleTransaction = PostgresJsTransaction<Record<string, never>, Record<string, never>>;

/** Drizzle maps dates, times and decimals itself, and expects them as the server's text. */
const DRIZZLE_PARSERS = Object.fromEntries([1082, 1083, 1114, 1115, 1182, 1184, 1185, 1231].map((oid) => [oid, null]));

/** Gives each query what `drizzle(client)` would set on the whole client, which may be the host's. */
function forDrizzle(tx: postgres.TransactionSql): object {
  return {
    unsafe: (text: string, params: unknown[], options?: postgres.UnsafeQueryOptions): unknown => {
      const values = params.map((value) => (typeof value === 'string' ? tx.typed(value, UNKNOWN_TYPE) : value));
      return tx.unsafe(text, values as never[], options).parsers(DRIZZLE_PARSERS);
    },
    savepoint: (work: (client: object) => unknown): unknown => tx.savepoint((inner) => work(forDrizzle(inner))),
  };
}

export function toDrizzle(tx: postgres.TransactionSql): DrizzleTransaction {
  const dialect = new PgDialect();
  const session = new PostgresJsSession(forDrizzle(tx) as never, dialect, undefined);
  return new PostgresJsTransaction(dialect, session as never, undefined);
}
