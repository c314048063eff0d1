import { fillPlaceholders, type SQL, sql } from 'drizzle-orm';
import { PgDialect } from 'drizzle-orm/pg-core';
import type postgres from 'postgres';

/** A pool, or one transaction on it. */
export type Client = Pick<postgres.Sql, 'unsafe' | 'typed' | 'batch'>;

export interface Statement {
  sql: string;
  params: unknown[];
}

export type Query = SQL | Statement;

const dialect = new PgDialect();

/** Renders a hot statement once. `build` is given a placeholder for each value. */
export function template<Values extends object>(
  build: (values: Record<keyof Values, SQL>) => SQL,
): (values: Values) => Statement {
  const placeholders = new Proxy({}, { get: (_, key: string): SQL => sql`${sql.placeholder(key)}` });
  const rendered = dialect.sqlToQuery(build(placeholders as Record<keyof Values, SQL>));
  return (values) => ({
    sql: rendered.sql,
    params: fillPlaceholders(rendered.params, values as Record<string, unknown>),
  });
}

/** Binds a list as one array, where Drizzle would spread it into many values. */
export function array(values: readonly (string | number)[], type: 'text' | 'int' | 'bigint'): SQL {
  return sql`${sql.param(values)}::${sql.raw(type)}[]`;
}

/** A time as RFC 3339 text with all its microseconds, which a Date would drop. */
export function instant(column: SQL): SQL {
  return sql`to_char(${column} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')`;
}

export function after(milliseconds: SQL | number): SQL {
  return sql`clock_timestamp() + ${milliseconds}::float8 * interval '1 millisecond'`;
}

/** The server infers such a value's type, and the client sends it as text whatever serializers it has. */
export const UNKNOWN_TYPE: number = 705;

const PARSERS: Record<number, (text: string) => unknown> = {
  16: (text) => text === 't',
  21: Number,
  23: Number,
  114: JSON.parse,
  701: Number,
  3802: JSON.parse,
};

/** Everything else stays text, so a bigint is exact. */
function parserOf(column: { type: number }): ((text: string) => unknown) | null {
  return PARSERS[column.type] ?? null;
}

/** Builds a query that behaves the same on any client, whatever types and transforms the host gave it. */
export function bind<Row>(client: Client, query: Query, prepare: boolean): postgres.PendingQuery<(Row & object)[]> {
  const statement = 'params' in query ? query : dialect.sqlToQuery(query);
  const values = statement.params.map((value) => client.typed(value, UNKNOWN_TYPE));
  return client
    .unsafe<(Row & object)[]>(
      statement.sql,
      values as never[],
      { prepare, simple: false } as postgres.UnsafeQueryOptions,
    )
    .parsers(parserOf)
    .transform(false);
}

export function sqlStateOf(error: unknown): string | undefined {
  return error instanceof Error && error.name === 'PostgresError' ? (error as postgres.PostgresError).code : undefined;
}
