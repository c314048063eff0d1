import { type SQL, sql } from 'drizzle-orm';
import { backlogOf, countQueued, matchingQueuedJobs } from '../db/backlog.js';
import { FILTER_TYPES, type FilterShape, filterValues, hasOnly, shapeOf } from '../db/filters.js';
import { bare, selectList } from '../db/rows.js';
import { queuedJobs } from '../db/schema/queued-jobs.js';
import { byShape, statement } from '../db/statement.js';
import { LIMITS } from '../model/limits.js';
import { RANKS } from '../model/priority.js';
import type { QueuedJobFilter } from '../validation/filters.js';
import { filteredCount } from './count.js';
import { QUEUED_JOB, type QueuedJob } from './listed-job.js';
import type { Scope } from './scope.js';
import { filteredList, type ListRead, walk } from './window.js';

/** Of this many lanes, it is as quick to read a whole page from each. */
const FEW_LANES = 8;

/** Merges the heads of the lanes, one rank at a time, and stops at the rank that fills the page. */
export const queuedJobsIn: ListRead<QueuedJob> = filteredList((shape, given) => {
  const { isBackwards } = shape;
  const ranks = sql.raw(`'{${isBackwards ? RANKS.toReversed() : RANKS}}'::smallint[]`);
  const [highest, lowest] = isBackwards ? [given.untilRank, given.fromRank] : [given.fromRank, given.untilRank];
  const { bounds, order } = walk(bare(queuedJobs.runAt), !isBackwards, shape, given, sql`lane.rank`);
  const { lanes, inLane } = backlogOf(shape.filter, given);
  // A cursor is a better place to begin, and an index scan has only one.
  const fromStart = shape.from === 'none' ? sql`${queuedJobs.runAt} >= lane.first_run_at` : sql`true`;
  const headsOfLanes = (condition: SQL, limit: SQL): SQL => sql`
    SELECT head.* FROM lanes lane,
    LATERAL (
      SELECT ${queuedJobs.id}, ${queuedJobs.runAt} FROM ${queuedJobs}
      WHERE ${inLane} AND ${fromStart} AND ${bounds} AND ${condition} ORDER BY ${order} LIMIT ${limit}
    ) head
    WHERE lane.rank = level.rank ORDER BY ${order}`;
  // A few jobs from each of many lanes make a page, and the right page ends no later than that one.
  const cutoff = sql`
    ${headsOfLanes(sql`true`, sql`2 * ${given.limit} / level.lanes + 1`)} OFFSET ${given.limit} - 1 LIMIT 1`;
  const isBeforeCutoff = isBackwards
    ? sql`(${queuedJobs.runAt}, ${queuedJobs.id}) >= (coalesce(cutoff.run_at, '-infinity'), coalesce(cutoff.id, 0))`
    : sql`(${queuedJobs.runAt}, ${queuedJobs.id}) <= (coalesce(cutoff.run_at, 'infinity'), coalesce(cutoff.id, 0))`;
  // Any other filter may pass over many jobs, which is not worth doing twice.
  const isCutOff = hasOnly(shape.filter, 'types', 'priorities', 'agent', 'awaitingRetry');
  return sql`
    WITH lanes AS MATERIALIZED (${lanes})
    SELECT ${selectList(QUEUED_JOB)} FROM ${queuedJobs} WHERE ${queuedJobs.id} = ANY(ARRAY(
      SELECT merged.id
      FROM (SELECT rank, (SELECT count(*) FROM lanes WHERE lanes.rank = each.rank) AS lanes FROM unnest(${ranks}) AS each (rank) OFFSET 0) level
      LEFT JOIN LATERAL (SELECT * FROM (${cutoff}) last WHERE ${isCutOff ? sql`level.lanes > ${FEW_LANES}` : sql`false`} OFFSET 0) cutoff ON true,
      LATERAL (${headsOfLanes(isBeforeCutoff, given.limit)} LIMIT ${given.limit}) merged
      WHERE level.rank BETWEEN coalesce(${lowest}, level.rank) AND coalesce(${highest}, level.rank)
      LIMIT ${given.limit}
    ))
    ORDER BY ${queuedJobs.rank} ${isBackwards ? sql`ASC` : sql`DESC`}, ${order}`;
});

export const countQueuedJobs: (scope: Scope, filter: QueuedJobFilter) => Promise<number> = filteredCount(countQueued);

const allIds = byShape((shape: FilterShape) =>
  statement<{ ids: string[] | null }>()(
    FILTER_TYPES,
    (given) => sql`
      SELECT CASE WHEN count(*) <= ${LIMITS.selectedIds} THEN coalesce(json_agg(id::text ORDER BY rank DESC, run_at, id), '[]') END AS ids
      FROM (SELECT * FROM ${matchingQueuedJobs(shape, given)} LIMIT ${LIMITS.selectedIds + 1}) matching`,
  ),
);

/** Every matching id in the list's order, or null when there are more than the limit. */
export async function queuedJobIds({ read, workspaceId }: Scope, filter: QueuedJobFilter): Promise<string[] | null> {
  const [row] = await read(allIds(shapeOf(filter))(filterValues(workspaceId, filter)), true);
  return row?.ids ?? null;
}
