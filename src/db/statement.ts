import { is, Placeholder, type SQL, sql } from 'drizzle-orm';
import { PgDialect } from 'drizzle-orm/pg-core';
import type postgres from 'postgres';

/** A pool, or one connection or transaction of it. */
export type Client = Pick<postgres.Sql, 'unsafe' | 'typed' | 'batch'>;

/** SQL text with the values for its parameters. `Row` is what it gives. */
export interface Statement<Row = unknown> {
  text: string;
  values: unknown[];
  /** Never set. It only carries the type. */
  row?: Row;
}

interface Scalars {
  text: string;
  uuid: string;
  bigint: string;
  timestamptz: string;
  jsonb: string;
  int: number;
  smallint: number;
  float8: number;
  boolean: boolean;
}

type SqlType = keyof Scalars | `${keyof Scalars}[]`;

type ValueOf<Type extends SqlType> = Type extends `${infer Item extends keyof Scalars}[]`
  ? readonly (Scalars[Item] | null | undefined)[]
  : Scalars[Type & keyof Scalars];

/** The SQL type of each of a statement's parameters, by name. */
export type ParameterTypes = Record<string, SqlType>;
export type Parameters<Types extends ParameterTypes> = Record<keyof Types, SQL>;
export type Values<Types extends ParameterTypes> = { [Name in keyof Types]: ValueOf<Types[Name]> | null | undefined };

export const IN_WORKSPACE = { workspaceId: 'text' } as const;

const dialect = new PgDialect();

/** Writes each parameter once however often it is used, and each constant number into the text. */
function compile(query: SQL): { text: string; names: string[] } {
  const { sql: rendered, params } = dialect.sqlToQuery(query);
  const names: string[] = [];
  const text = rendered.replace(/\$(\d+)/g, (_, position: string) => {
    const param = params[Number(position) - 1];
    if (typeof param === 'number') return String(param);
    if (!is(param, Placeholder)) throw new Error('A statement may hold only its parameters and constant numbers.');
    if (!names.includes(param.name)) names.push(param.name);
    return `$${names.indexOf(param.name) + 1}`;
  });
  return { text, names };
}

/** The text of SQL that has no parameters. */
export function render(query: SQL): string {
  return compile(query).text;
}

/**
 * Defines a statement by its parameters and its SQL, and gives the function that fills it in. The text is
 * made on first use and holds no caller's value. Call it as `statement<Row>()(types, build)`.
 */
export function statement<Row = unknown>() {
  return <const Types extends ParameterTypes>(
    types: Types,
    build: (parameters: Parameters<Types>) => SQL,
  ): ((values: Values<Types>) => Statement<Row>) => {
    let compiled: { text: string; names: string[] } | undefined;
    return (values) => {
      const typed = ([name, type]: [string, SqlType]): [string, SQL] => [
        name,
        sql`${sql.placeholder(name)}::${sql.raw(type)}`,
      ];
      compiled ??= compile(build(Object.fromEntries(Object.entries(types).map(typed)) as Parameters<Types>));
      return { text: compiled.text, values: compiled.names.map((name) => values[name] ?? null) };
    };
  };
}

/** For a statement whose text depends on a few choices, such as which filters are set. Each shape is defined once. */
export function byShape<Shape, Defined>(define: (shape: Shape) => Defined): (shape: Shape) => Defined {
  const defined = new Map<string, Defined>();
  return (shape) => defined.getOrInsertComputed(JSON.stringify(shape), () => define(shape));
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
export function bind<Row>(
  client: Client,
  { text, values }: Statement<Row>,
  prepare: boolean,
): postgres.PendingQuery<(Row & object)[]> {
  const typed = values.map((value) => client.typed(value, UNKNOWN_TYPE));
  return client
    .unsafe<(Row & object)[]>(
      text,
      typed as postgres.SerializableParameter[],
      { prepare, simple: false } as postgres.UnsafeQueryOptions,
    )
    .parsers(parserOf)
    .transform(false);
}

export function sqlStateOf(error: unknown): string | undefined {
  return error instanceof Error && error.name === 'PostgresError' ? (error as postgres.PostgresError).code : undefined;
}
