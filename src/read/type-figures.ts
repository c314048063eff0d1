import { type SQL, sql } from 'drizzle-orm';
import { inBacklogLane } from '../db/backlog.js';
import { counts, countsOf } from '../db/counts.js';
import { liveWorkersOf } from '../db/eligibility.js';
import { commaList, selectList } from '../db/rows.js';
import { ALL_RANKS } from '../db/schema/columns.js';
import { dueCountChanges, dueCounts } from '../db/schema/counts.js';
import { isProcessingFrom, PROCESSING_INDEX, processingJobs } from '../db/schema/processing-jobs.js';
import { queuedJobs } from '../db/schema/queued-jobs.js';
import { workers } from '../db/schema/workers.js';
import { statement } from '../db/statement.js';
import { NOW, secondsSince, THIS_MINUTE } from '../db/time.js';
import type { TypeStats } from '../model/stats.js';
import type { Scope } from './scope.js';

/** The processing jobs, as `job`. Those of one workspace are looked up from their starts in the CTE `counted`. */
function processingIn(workspaceId: SQL | 'all'): SQL {
  const jobs = sql`SELECT ${processingJobs.workspaceId}, ${processingJobs.type}, ${processingJobs.workerId} FROM ${processingJobs}`;
  if (workspaceId === 'all') return sql`(${jobs} WHERE ${PROCESSING_INDEX}) job`;
  return sql`(SELECT type, min(first_processing_id) AS id FROM counted GROUP BY type) start,
    LATERAL (${jobs} WHERE ${isProcessingFrom(workspaceId, sql`start.type`, sql`start.id`)} OFFSET 0) job`;
}

/**
 * The figures of each lane of the backlog that has outstanding or dead work, and `waited`: for how many seconds its
 * first job has been due. Processing jobs have no counter, so each type's are counted for a row of their own.
 */
function lanesWithWaits(workspaceId: SQL | 'all'): SQL {
  const key = commaList([counts.workspaceId, counts.type, counts.assigned, counts.rank]);
  const firstDueAt = sql`CASE WHEN lane.is_start_exact THEN lane.first_run_at ELSE (
    SELECT ${queuedJobs.runAt} FROM ${queuedJobs}
    WHERE ${inBacklogLane(sql`lane.workspace_id`)} AND ${queuedJobs.runAt} BETWEEN lane.first_run_at AND ${NOW}
    ORDER BY ${queuedJobs.runAt} LIMIT 1
  ) END`;
  return sql`
    WITH counted AS (
      SELECT ${key}, sum(${counts.queued})::int AS queued, sum(${counts.awaitingRetry})::int AS awaiting_retry, sum(${counts.scheduled})::int AS scheduled,
        sum(${counts.postponed})::int AS postponed, sum(${counts.dead})::int AS dead, sum(${counts.unretried})::int AS unretried,
        min(${counts.firstRunAt}) AS first_run_at, min(${counts.firstProcessingId}) AS first_processing_id,
        bool_and(${counts.isStartExact} IS TRUE) AS is_start_exact
      FROM ${countsOf(workspaceId)} GROUP BY ${key}
    )
    SELECT workspace_id, type, assigned, queued, awaiting_retry, scheduled, postponed, dead, unretried, 0 AS processing, 0 AS stalled,
      CASE WHEN lane.queued > 0 AND lane.first_run_at <= ${NOW} THEN ${secondsSince(firstDueAt)} END AS waited
    FROM counted lane WHERE lane.queued + lane.dead > 0
    UNION ALL
    SELECT job.workspace_id, job.type, NULL, 0, 0, 0, 0, 0, 0, count(*)::int,
      count(*) FILTER (WHERE job.worker_id NOT IN (SELECT ${workers.id} FROM ${liveWorkersOf(workspaceId)}))::int, NULL
    FROM ${processingIn(workspaceId)} GROUP BY job.workspace_id, job.type`;
}

/** What follows `FROM` for a row, named `types`, for each workspace and type with outstanding or dead work. */
export function typesOf(workspaceId: SQL | 'all'): SQL {
  return sql`(
    SELECT workspace_id, type, sum(queued) AS queued, sum(scheduled) AS scheduled, sum(awaiting_retry) AS awaiting_retry,
      sum(postponed) AS postponed, sum(processing) AS processing, sum(stalled) AS stalled,
      sum(dead) AS dead, sum(unretried) AS unretried, max(waited) AS waited, bool_or(assigned = 1 AND waited IS NOT NULL) AS has_assigned_due
    FROM (${lanesWithWaits(workspaceId)} OFFSET 0) lanes GROUP BY workspace_id, type
  ) types`;
}

function dueByEndOfMinute(table: typeof dueCounts | typeof dueCountChanges): SQL {
  return sql`(
    SELECT coalesce(sum(${table.jobs}), 0) FROM ${table}
    WHERE ${table.workspaceId} = types.workspace_id AND ${table.type} = types.type AND ${table.minute} <= ${THIS_MINUTE}
  )`;
}

const DUE_LATER_THIS_MINUTE = sql`(
  SELECT count(*)
  FROM (SELECT types.type, assigned, rank FROM generate_series(0, 1) assigned, unnest(${ALL_RANKS}) rank) lane,
  LATERAL (
    SELECT FROM ${queuedJobs}
    WHERE ${inBacklogLane(sql`types.workspace_id`)} AND ${queuedJobs.runAt} > ${NOW} AND ${queuedJobs.runAt} < ${THIS_MINUTE} + interval '1 minute'
    OFFSET 0
  ) job
)`;

/** Jobs that are not ready are counted by the minute in which they fall due. Those whose second has not come are taken off. */
const DUE_BUT_NOT_READY = sql`(
  SELECT CASE WHEN by_end_of_minute > 0 THEN by_end_of_minute - ${DUE_LATER_THIS_MINUTE} ELSE 0 END
  FROM (SELECT ${dueByEndOfMinute(dueCounts)} + ${dueByEndOfMinute(dueCountChanges)} AS by_end_of_minute OFFSET 0) counted
)`;

/** The figures of a row of `types`. */
export const TYPE_FIGURES = {
  workspaceId: sql<string>`types.workspace_id`,
  type: sql<string>`types.type`,
  queued: sql<number>`types.queued::int`,
  due: sql<number>`CASE WHEN types.waited IS NULL THEN 0 WHEN types.scheduled = 0 THEN types.queued
    ELSE types.queued - types.scheduled + ${DUE_BUT_NOT_READY} END::int`,
  awaitingRetry: sql<number>`types.awaiting_retry::int`,
  processing: sql<number>`types.processing::int`,
  dead: sql<number>`types.dead::int`,
  oldestWaitingSeconds: sql<number | null>`types.waited`,
};

const STATS = statement<TypeStats>()(
  {},
  () => sql`SELECT ${selectList(TYPE_FIGURES)} FROM ${typesOf('all')} ORDER BY types.workspace_id, types.type`,
);

/** Every workspace's figures, from one snapshot. */
export async function stats(read: Scope['read']): Promise<TypeStats[]> {
  return [...(await read(STATS({}), true))];
}
