import type { SQL } from 'drizzle-orm';
import { FILTER_TYPES, type FilterParameters, type FilterShape, filterValues, shapeOf } from '../db/filters.js';
import { byShape, statement } from '../db/statement.js';
import { type AnyFilter, isSearch } from '../validation/filters.js';
import type { Scope } from './scope.js';

/** Defines the count of a list's matching jobs by a query that gives one row with a `count`, or none. */
export function filteredCount(
  query: (shape: FilterShape, given: FilterParameters) => SQL,
): (scope: Scope, filter: AnyFilter) => Promise<number> {
  const statementFor = byShape((shape: FilterShape) =>
    statement<{ count: number | null }>()(FILTER_TYPES, (given) => query(shape, given)),
  );
  return async ({ read, workspaceId }, filter) => {
    const [row] = await read(statementFor(shapeOf(filter))(filterValues(workspaceId, filter)), isSearch(filter));
    return row?.count ?? 0;
  };
}
