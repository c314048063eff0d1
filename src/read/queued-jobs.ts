import { sql } from 'drizzle-orm';
import { backlogOf, countQueued, matchingQueuedJobs } from '../db/backlog.js';
import { FILTER_TYPES, type FilterShape, filterValues, shapeOf } from '../db/filters.js';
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

/** Merges the heads of the lanes, one rank at a time, and stops at the rank that fills the page. */
export const queuedJobsIn: ListRead<QueuedJob> = filteredList((shape, given) => {
  const { isBackwards } = shape;
  const ranks = sql.raw(`'{${isBackwards ? RANKS.toReversed() : RANKS}}'::smallint[]`);
  const [highest, lowest] = isBackwards ? [given.untilRank, given.fromRank] : [given.fromRank, given.untilRank];
  const { bounds, order } = walk(bare(queuedJobs.runAt), !isBackwards, shape, given, sql`lane.rank`);
  const { lanes, inLane } = backlogOf(shape.filter, given);
  // A cursor is a better place to begin, and an index scan has only one.
  const fromStart = shape.from === 'none' ? sql`${queuedJobs.runAt} >= lane.first_run_at` : sql`true`;
  return sql`
    WITH lanes AS MATERIALIZED (${lanes})
    SELECT ${selectList(QUEUED_JOB)} FROM ${queuedJobs} WHERE ${queuedJobs.id} = ANY(ARRAY(
      SELECT merged.id FROM unnest(${ranks}) AS level (rank),
      LATERAL (
        SELECT head.* FROM lanes lane,
        LATERAL (
          SELECT ${queuedJobs.id}, ${queuedJobs.runAt} FROM ${queuedJobs} WHERE ${inLane} AND ${fromStart} AND ${bounds} ORDER BY ${order} LIMIT ${given.limit}
        ) head
        WHERE lane.rank = level.rank ORDER BY ${order} LIMIT ${given.limit}
      ) merged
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
