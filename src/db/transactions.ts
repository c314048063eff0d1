import { PgDialect } from 'drizzle-orm/pg-core';
import { PostgresJsSession, PostgresJsTransaction } from 'drizzle-orm/postgres-js';
import type postgres from 'postgres';
import * as v from 'valibot';
import type { Schema } from '../model/input.js';
import { type Client, UNKNOWN_TYPE } from './statement.js';

/** A transaction of `postgres`, or of Drizzle on `postgres`, with whatever types and tables the host gave it. */
export type HostTransaction = { unsafe: unknown; savepoint: unknown } | { execute: unknown; rollback: unknown };

export type DrizzleTransaction = PostgresJsTransaction<Record<string, never>, Record<string, never>>;

export function isClient(value: unknown): boolean {
  return typeof value === 'function' && 'unsafe' in value && 'batch' in value;
}

export const hostTransaction: Schema<Client> = v.pipe(
  v.unknown(),
  v.transform((tx) => (tx as { session?: { client?: unknown } } | null)?.session?.client ?? tx),
  v.custom<Client>(isClient, 'must be a transaction of postgres 4, or of Drizzle on it'),
);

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
