import { getTableName, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import { assignments, type Columns, columnsOf, commaList, insertFrom, sameFor } from '../db/rows.js';

export interface Addition<Table extends PgTable> {
  /** The expressions for the table's primary key, by which the rows of `from` are grouped. */
  key: Partial<Columns<Table>>;
  /** What to sum, for each counter. */
  sums: Partial<Columns<Table>>;
  /** The aggregates for any other columns. Each is kept if it is the greater, or as `keep` says. Columns that are not named stay as they are. */
  others?: Partial<Columns<Table>>;
  keep?: 'least' | 'added';
  from: SQL;
}

/** Adds rows of changes to a table of totals. */
export function addTo<Table extends PgTable>(
  table: Table,
  { key, sums, others = {}, keep, from }: Addition<Table>,
): SQL {
  type Name = keyof Columns<Table>;
  const [total, added] = [columnsOf(table, 'total'), columnsOf(table, 'excluded')];
  const sumNames = Object.keys(sums) as Name[];
  const otherNames = Object.keys(others) as Name[];
  const summed = sameFor(sumNames, (name) => sql`sum(${sums[name]})`);
  const nulls = sameFor(Object.keys(total) as Name[], () => sql`NULL`);
  const updates = {
    ...sameFor(sumNames, (name) => sql`${total[name]} + ${added[name]}`),
    ...sameFor(otherNames, (name) =>
      keep === 'added' ? added[name] : sql`${sql.raw(keep ?? 'greatest')}(${total[name]}, ${added[name]})`,
    ),
  };
  const changesAnything =
    otherNames.length > 0
      ? sql`true`
      : sql.join(
          sumNames.map((name) => sql`${summed[name]} <> 0`),
          sql` OR `,
        );
  return sql`${insertFrom(table, { ...nulls, ...key, ...summed, ...others }, 'total')} FROM ${from}
    GROUP BY ${commaList(Object.values(key) as SQLWrapper[])} HAVING ${changesAnything}
    ON CONFLICT ON CONSTRAINT ${sql.raw(`${getTableName(table)}_pkey`)} DO UPDATE SET ${assignments(table, updates)}`;
}
