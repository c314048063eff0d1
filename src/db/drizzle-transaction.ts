import { PgDialect } from 'drizzle-orm/pg-core';
import { PostgresJsSession, PostgresJsTransaction } from 'drizzle-orm/postgres-js/session';
import type postgres from 'postgres';
import { type Client, UNKNOWN_TYPE } from './statement.js';

export type DrizzleTransaction = PostgresJsTransaction<Record<string, never>, Record<string, never>>;

/** Drizzle maps dates, times and decimals itself, and expects them as the server's text. */
const DRIZZLE_PARSERS = Object.fromEntries([1082, 1083, 1114, 1115, 1182, 1184, 1185, 1231].map((oid) => [oid, null]));

/** Gives each query what `drizzle(client)` would set on the whole client, which may be the host's. */
function forDrizzle(tx: Client): object {
  return {
    unsafe: (text: string, params: unknown[], options?: postgres.UnsafeQueryOptions): unknown => {
      const values = params.map((value) => (typeof value === 'string' ? tx.typed(value, UNKNOWN_TYPE) : value));
      return tx.unsafe(text, values as never[], options).parsers(DRIZZLE_PARSERS);
    },
    // A name that is used again means the latest savepoint of that name, so these nest.
    async savepoint(work: (client: object) => unknown): Promise<unknown> {
      await tx.unsafe('SAVEPOINT workqueue');
      try {
        const result = await work(forDrizzle(tx));
        await tx.unsafe('RELEASE workqueue');
        return result;
      } catch (error) {
        await tx.unsafe('ROLLBACK TO workqueue; RELEASE workqueue');
        throw error;
      }
    },
  };
}

export function toDrizzle(tx: Client): DrizzleTransaction {
  const dialect = new PgDialect();
  const session = new PostgresJsSession(forDrizzle(tx) as never, dialect, undefined);
  return new PostgresJsTransaction(dialect, session as never, undefined);
}
