import { type SQL, sql } from 'drizzle-orm';
import { inBacklogLane } from '../db/backlog.js';
import { selectList } from '../db/rows.js';
import { ALL_RANKS } from '../db/schema/columns.js';
import { dueCountChanges, dueCounts } from '../db/schema/counts.js';
import { queuedJobs } from '../db/schema/queued-jobs.js';
import { statement } from '../db/statement.js';
import { NOW, THIS_MINUTE } from '../db/time.js';
import type { TypeStats } from '../model/stats.js';
import type { Scope } from './scope.js';
import { lanesWithWaits } from './summaries.js';

/** What follows `FROM` for a row, named `types`, for each workspace and type with outstanding or dead work. */
export function typesOf(workspaceId: SQL | 'all'): SQL {
  return sql`(
    SELECT workspace_id, type, sum(queued) AS queued, sum(scheduled) AS scheduled, sum(awaiting_retry) AS awaiting_retry,
      sum(postponed) AS postponed, sum(processing) AS processing, sum(dead) AS dead, sum(unretried) AS unretried, max(waited) AS waited,
      bool_or(assigned = 1 AND waited IS NOT NULL) AS has_assigned_due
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
