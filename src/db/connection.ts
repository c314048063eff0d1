import { type SQL, sql } from 'drizzle-orm';
import { makePgArray } from 'drizzle-orm/pg-core';
import type { Statement } from './statement.js';

/**
 * A place to run statements where the host's own may follow, so no setting is changed there. It may be a transaction
 * of any driver. A statement that runs here must give only text columns, with names of one lower-case word, since no
 * driver's or host's setting changes those.
 */
export interface Connection {
  /** `isPrepared` is for a statement that has no plan to go wrong. Any other is planned anew each time. */
  run<Row>(statement: Statement<Row>, isPrepared?: boolean): Promise<Row[]>;
}

/** The public parts of a transaction of `postgres` 3 or 4, and of one of Drizzle on any driver. */
export interface PostgresTransaction {
  unsafe(text: string, values: unknown[], options: { prepare: boolean }): PromiseLike<unknown[]>;
}

export interface DrizzleExecutor {
  execute(query: SQL): PromiseLike<unknown[] | { rows: unknown[] }>;
}

/** Every value goes as text and is cast by the server, so that no driver serializes it in a way of its own. */
function asText({ text, values }: Statement): Statement {
  const toText = (value: unknown): string => (Array.isArray(value) ? makePgArray(value) : String(value));
  return {
    text: text.replace(/\$\d+(?=::)/g, '$&::text'),
    values: values.map((value) => (value === null ? null : toText(value))),
  };
}

export function connectionOfPostgres(tx: PostgresTransaction, mayPrepare: boolean): Connection {
  return {
    async run<Row>(statement: Statement<Row>, isPrepared: boolean = false): Promise<Row[]> {
      const { text, values } = asText(statement);
      return (await tx.unsafe(text, values, { prepare: isPrepared && mayPrepare })) as Row[];
    },
  };
}

export function connectionOfDrizzle(tx: DrizzleExecutor): Connection {
  return {
    async run<Row>(statement: Statement<Row>): Promise<Row[]> {
      const { text, values } = asText(statement);
      // Splitting leaves the parameters' numbers at the odd places.
      const parts = text
        .split(/\$(\d+)/)
        .map((part, place) => (place % 2 ? sql.param(values[Number(part) - 1]) : sql.raw(part)));
      try {
        const result = await tx.execute(sql.join(parts));
        return (Array.isArray(result) ? result : result.rows) as Row[];
      } catch (error) {
        // Drizzle wraps the driver's error, which has the code, in one that quotes every payload.
        throw error instanceof Error && 'params' in error && error.cause ? error.cause : error;
      }
    },
  };
}
