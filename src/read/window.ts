import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { FILTER_TYPES, type FilterShape, filterValues, shapeOf } from '../db/filters.js';
import { byShape, type Parameters, statement } from '../db/statement.js';
import { type AnyFilter, isSearch } from '../validation/filters.js';
import type { ListedJob } from './listed-job.js';
import type { Scope } from './scope.js';

/** A place in a list. It stays put when its job moves or goes. */
export type Position = Pick<ListedJob, 'rank' | 'at' | 'jobId'>;

/** Up to `limit` jobs, walking away from `from` and stopping short of `until`. They come in the order walked. */
export interface Window {
  isBackwards: boolean;
  from?: Position | undefined;
  /** Whether a job at `from` itself counts. */
  includesFrom?: boolean;
  until?: Position | undefined;
  limit: number;
}

const LIST_TYPES = {
  ...FILTER_TYPES,
  /** For the dead jobs of several incidents at once. */
  incidentIds: 'text[]',
  fromRank: 'smallint',
  fromAt: 'timestamptz',
  fromId: 'bigint',
  untilRank: 'smallint',
  untilAt: 'timestamptz',
  untilId: 'bigint',
  limit: 'int',
} as const;

export type ListParameters = Parameters<typeof LIST_TYPES>;

/** What the text of a list's statement depends on. */
export interface ListShape {
  filter: FilterShape;
  isBackwards: boolean;
  from: 'none' | 'after' | 'at';
  hasUntil: boolean;
}

export type ListRead<Row> = (
  scope: Scope,
  filter: AnyFilter,
  window: Window,
  incidentIds?: readonly string[],
) => Promise<Row[]>;

/** Defines the read of a window of a list. */
export function filteredList<Row>(query: (shape: ListShape, given: ListParameters) => SQL): ListRead<Row> {
  const statementFor = byShape((shape: ListShape) => statement<Row>()(LIST_TYPES, (given) => query(shape, given)));
  return ({ read, workspaceId }, filter, { isBackwards, from, includesFrom, until, limit }, incidentIds) => {
    const start = includesFrom ? 'at' : 'after';
    const shape: ListShape = {
      filter: shapeOf(filter),
      isBackwards,
      from: from ? start : 'none',
      hasUntil: until !== undefined,
    };
    const values = {
      ...filterValues(workspaceId, filter),
      incidentIds,
      fromRank: from?.rank,
      fromAt: from?.at,
      fromId: from?.jobId,
      untilRank: until?.rank,
      untilAt: until?.at,
      untilId: until?.jobId,
      limit,
    };
    return read(statementFor(shape)(values), isSearch(filter));
  };
}

interface Walk {
  /** The condition for a job inside the window. */
  bounds: SQL;
  /** Names its columns without their table, so it also sorts a subquery that selects them. */
  order: SQL;
}

/**
 * Walks an index that ends in `(time, id)`. In a list that is sorted by rank first, `rank` is that of the
 * stretch being walked, and a bound holds only in the stretch of its own rank.
 */
export function walk(
  time: SQLWrapper,
  isAscending: boolean,
  shape: ListShape,
  given: ListParameters,
  rank?: SQL,
): Walk {
  function bound(operator: string, boundRank: SQL, at: SQL, id: SQL): SQL {
    const unbounded = sql.raw(operator.startsWith('>') ? `'-infinity'` : `'infinity'`);
    const boundTime = rank ? sql`CASE WHEN ${rank} = ${boundRank} THEN ${at} ELSE ${unbounded} END` : at;
    return sql`(${time}, id) ${sql.raw(operator)} (${boundTime}, ${id})`;
  }
  const [onwards, backwards] = isAscending ? ['>', '<'] : ['<', '>'];
  const from =
    shape.from === 'none'
      ? sql`true`
      : bound(shape.from === 'at' ? `${onwards}=` : onwards, given.fromRank, given.fromAt, given.fromId);
  const until = shape.hasUntil ? bound(backwards, given.untilRank, given.untilAt, given.untilId) : sql`true`;
  return { bounds: sql`${from} AND ${until}`, order: isAscending ? sql`${time}, id` : sql`${time} DESC, id DESC` };
}
