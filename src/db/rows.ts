import { type Column, getTableColumns, is, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { type PgTable, PgTimestampString } from 'drizzle-orm/pg-core';
import { textOf } from './time.js';

// Raw SQL takes its column lists and row types from the Drizzle tables through these, so a forgotten column does not compile.

type ColumnName<Table extends PgTable> = keyof Table['_']['columns'] & string;

/** An expression for every column of a table. */
export type Columns<Table extends PgTable> = Record<ColumnName<Table>, SQLWrapper>;

export function commaList(items: readonly SQLWrapper[]): SQL {
  return sql.join([...items], sql`, `);
}

/** A column's own name, for where SQL takes no table's name before it. */
export function bare(column: Column): SQL {
  return sql.raw(column.name);
}

export function sameFor<Key extends string, Value>(
  keys: readonly Key[],
  valueFor: (key: Key) => Value,
): Record<Key, Value> {
  return Object.fromEntries(keys.map((key) => [key, valueFor(key)])) as Record<Key, Value>;
}

function entriesOf<Table extends PgTable>(table: Table): [ColumnName<Table>, Column][] {
  return Object.entries(getTableColumns(table));
}

/** The columns of a table under another name, as in a CTE that selects its rows: `claimed.run_at`. */
export function columnsOf<Table extends PgTable>(table: Table, alias: string): Record<ColumnName<Table>, SQL> {
  const columns = entriesOf(table).map(([key, column]) => [key, sql.raw(`${alias}.${column.name}`)]);
  return Object.fromEntries(columns);
}

/** `INSERT INTO table (every column) SELECT their values`. The caller goes on with `FROM`. */
export function insertFrom<Table extends PgTable>(table: Table, values: NoInfer<Columns<Table>>, alias?: string): SQL {
  const entries = entriesOf(table);
  return sql`INSERT INTO ${table}${sql.raw(alias ? ` AS ${alias}` : '')} (${commaList(entries.map(([, column]) => bare(column)))})
  SELECT ${commaList(entries.map(([key]) => values[key]))}`;
}

/** The list after `SET`. */
export function assignments<Table extends PgTable>(table: Table, values: NoInfer<Partial<Columns<Table>>>): SQL {
  const given = entriesOf(table).filter(([key]) => values[key] !== undefined);
  return commaList(given.map(([key, column]) => sql`${bare(column)} = ${values[key]}`));
}

/** What a statement gives, by the names that its rows have in TypeScript. */
export type Fields = Record<string, Column | SQL>;

type ValueOf<Field> = Field extends Column
  ? Field['_']['data'] | (Field['_']['notNull'] extends true ? never : null)
  : Field extends SQL<infer Value>
    ? Value
    : never;

export type RowOf<Selected extends Fields> = { [Name in keyof Selected]: ValueOf<Selected[Name]> };

export function selectList(fields: Fields): SQL {
  const items = Object.entries(fields).map(
    ([name, field]) => sql`${is(field, PgTimestampString) ? textOf(field) : field} AS ${sql.identifier(name)}`,
  );
  return commaList(items);
}

/** Whether an id is among those of a query, in logarithmic time. `IN` can take linear time for each row when the set is large. */
export function isAmong(id: SQLWrapper, query: SQL): SQL {
  return sql`coalesce((SELECT jsonb_object_agg(id, true) FROM (${query}) among (id)) ? ${id}::text, false)`;
}
