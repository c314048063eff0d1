import { type SQL, sql } from 'drizzle-orm';
import { backlogOf, countQueued, queuedJobs } from '../db/backlog.js';
import { isSearch } from '../db/filters.js';
import { array } from '../db/statement.js';
import type { QueuedJobFilter } from '../model/filters.js';
import { RANKS } from '../model/priority.js';
import { readCount } from './count.js';
import { LISTED_COLUMNS, type ListedJob } from './listed-job.js';
import type { Scope } from './scope.js';
import { type Position, type Window, walk } from './window.js';

/** Merges the heads of the lanes, one tier at a time, and stops at the tier that fills the page. */
export function queuedJobsIn(
  { pool, workspaceId }: Scope,
  filter: QueuedJobFilter,
  window: Window,
): Promise<ListedJob[]> {
  const { isBackwards, from, until, limit } = window;
  const [top, bottom] = isBackwards ? [until, from] : [from, until];
  const tiers = RANKS.filter((rank) => rank <= (top?.priority ?? rank) && rank >= (bottom?.priority ?? rank));
  const inOwnTier = ({ priority, at }: Position, none: SQL): SQL =>
    sql`CASE WHEN lane.priority = ${priority}::int THEN ${at}::timestamptz ELSE ${none} END`;
  const { bounds, order } = walk(sql`run_at`, !isBackwards, window, inOwnTier);
  const { lanes, inLane } = backlogOf(workspaceId, filter);

  return pool.run(
    sql`
    WITH lanes AS MATERIALIZED (${lanes})
    SELECT ${LISTED_COLUMNS} FROM workqueue.jobs WHERE id = ANY(ARRAY(
      SELECT merged.id FROM unnest(${array(isBackwards ? tiers.toReversed() : tiers, 'int')}) AS tier (priority),
      LATERAL (
        SELECT head.* FROM lanes lane,
        LATERAL (SELECT id, run_at FROM workqueue.jobs WHERE ${inLane} AND ${bounds} ORDER BY ${order} LIMIT ${limit}) head
        WHERE lane.priority = tier.priority ORDER BY ${order} LIMIT ${limit}
      ) merged
      LIMIT ${limit}
    ))
    ORDER BY priority ${isBackwards ? sql`ASC` : sql`DESC`}, ${order}`,
    isSearch(filter),
  );
}

export function countQueuedJobs(scope: Scope, filter: QueuedJobFilter): Promise<number> {
  return readCount(scope, countQueued(scope.workspaceId, filter), isSearch(filter));
}

/** Every matching id in the list's order, or null when there are more than `limit`. */
export async function queuedJobIds(
  { pool, workspaceId }: Scope,
  filter: QueuedJobFilter,
  limit: number,
): Promise<string[] | null> {
  const [row] = await pool.run<{ ids: string[] | null }>(
    sql`
    SELECT CASE WHEN count(*) <= ${limit} THEN coalesce(json_agg(id::text ORDER BY priority DESC, run_at, id), '[]') END AS ids
    FROM (SELECT * FROM ${queuedJobs(workspaceId, filter)} LIMIT ${limit + 1}) matching`,
    true,
  );
  return row?.ids ?? null;
}
