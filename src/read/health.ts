import { type SQL, sql } from 'drizzle-orm';
import { inBacklogLane } from '../db/backlog.js';
import { agentsServedBy, liveWorkersOf } from '../db/eligibility.js';
import { type RowOf, selectList } from '../db/rows.js';
import { dueCountChanges, dueCounts, jobCountChanges, trendCounts } from '../db/schema/counts.js';
import { QUEUED_INDEX, queuedJobs } from '../db/schema/queued-jobs.js';
import { statement } from '../db/statement.js';
import { NOW, seconds, secondsSince, sliceOf, THIS_MINUTE } from '../db/time.js';
import { type Health, healthOf } from '../model/health.js';
import type { Holds } from '../model/holds.js';
import { settingsOf } from '../model/settings.js';
import { TREND_SECONDS } from '../model/time-windows.js';
import { IN_WORKSPACE, type Scope } from './scope.js';
import { lanesWithWaits } from './summaries.js';
import { assignedAgentsOf } from './workers.js';

const EVIDENCE = {
  type: sql<string>`types.type`,
  queued: sql<number>`types.queued::int`,
  processing: sql<number>`types.processing::int`,
  unretriedDead: sql<number>`types.unretried::int`,
  oldestWaitingSeconds: sql<number | null>`types.waited`,
  due: sql<number>`CASE WHEN types.waited IS NULL THEN 0 ELSE types.ready + due.by_end_of_minute - due.later_this_minute END::int`,
  hasWorker: sql<boolean>`(types.type, '') IN (TABLE staffed)`,
  strandedAgent: sql<string | null>`stranded.name`,
};

const TREND = {
  type: sql<string>`type`,
  growth: sql<number>`sum(queued)::int`,
  movingSeconds: secondsSince(sql`min(first_at)`),
};

const READ_EVIDENCE = statement<RowOf<typeof EVIDENCE>>()(IN_WORKSPACE, ({ workspaceId }) => {
  const dueByEndOfMinute = (table: typeof dueCounts | typeof dueCountChanges): SQL => sql`(
    SELECT coalesce(sum(${table.jobs}), 0) FROM ${table}
    WHERE ${table.workspaceId} = ${workspaceId} AND ${table.type} = types.type AND ${table.minute} <= ${THIS_MINUTE}
  )`;
  return sql`
    WITH lanes AS MATERIALIZED (${lanesWithWaits(workspaceId)}),
    types AS (
      SELECT type, sum(queued) AS queued, sum(queued - scheduled) AS ready, sum(processing) AS processing,
        sum(unretried) AS unretried, max(waited) AS waited,
        array_agg(assigned) FILTER (WHERE scheduled > 0) AS scheduled_assigned,
        array_agg(rank) FILTER (WHERE scheduled > 0) AS scheduled_ranks,
        array_agg(rank) FILTER (WHERE assigned = 1 AND waited IS NOT NULL) AS due_assigned_ranks
      FROM lanes GROUP BY type
    ),
    -- The types and agents that some worker is taking jobs for
    staffed AS MATERIALIZED (
      SELECT type COLLATE "C", served COLLATE "C" FROM (SELECT * FROM ${liveWorkersOf(workspaceId)} AND NOT draining) worker,
      unnest(worker.types) type, unnest(${agentsServedBy(sql`worker.agent`)}) served
    ),
    agents AS MATERIALIZED ${assignedAgentsOf(workspaceId)}

    SELECT ${selectList(EVIDENCE)}
    FROM types
    -- Jobs that are not ready yet are counted by the minute in which they fall due. Those whose second has not come are taken off.
    LEFT JOIN LATERAL (
      SELECT ${dueByEndOfMinute(dueCounts)} + ${dueByEndOfMinute(dueCountChanges)} AS by_end_of_minute, (
        SELECT count(*)
        FROM (SELECT types.type, * FROM unnest(types.scheduled_assigned, types.scheduled_ranks) AS each (assigned, rank)) lane,
        LATERAL (
          SELECT FROM ${queuedJobs}
          WHERE ${inBacklogLane(workspaceId)} AND ${queuedJobs.runAt} > ${NOW} AND ${queuedJobs.runAt} < ${THIS_MINUTE} + interval '1 minute'
          OFFSET 0
        ) job
      ) AS later_this_minute
      WHERE types.waited IS NOT NULL OFFSET 0
    ) due ON true
    -- An agent that has a due job of this type and no worker for it
    LEFT JOIN LATERAL (
      SELECT agents.name FROM agents
      WHERE types.due_assigned_ranks IS NOT NULL AND CASE WHEN (types.type, agents.name) NOT IN (TABLE staffed) THEN EXISTS (
        SELECT FROM ${queuedJobs}
        WHERE ${QUEUED_INDEX.assigned} AND ${queuedJobs.workspaceId} = ${workspaceId} AND ${queuedJobs.agent} = agents.name
          AND ${queuedJobs.type} = types.type AND ${queuedJobs.rank} = ANY(types.due_assigned_ranks) AND ${queuedJobs.runAt} <= ${NOW}
        OFFSET 0
      ) END
      LIMIT 1
    ) stranded ON true`;
});

/** How each type's queue has moved lately. */
const READ_TRENDS = statement<RowOf<typeof TREND>>()(IN_WORKSPACE, ({ workspaceId }) => {
  const start = sql`${NOW} - ${seconds(TREND_SECONDS)}`;
  return sql`
    SELECT ${selectList(TREND)} FROM (
      SELECT ${trendCounts.type}, ${trendCounts.queued}, ${trendCounts.firstAt} FROM ${trendCounts}
      WHERE ${trendCounts.workspaceId} = ${workspaceId} AND ${trendCounts.slice} >= ${start}
      UNION ALL
      SELECT ${jobCountChanges.type}, ${jobCountChanges.queued}, ${jobCountChanges.at} FROM ${jobCountChanges}
      WHERE ${jobCountChanges.workspaceId} = ${workspaceId} AND ${jobCountChanges.queued} <> 0 AND ${sliceOf(jobCountChanges.at)} >= ${start}
    ) moves
    GROUP BY type`;
});

/** For a type whose last job finished after its summary was read. */
const NO_WORK = {
  queued: 0,
  due: 0,
  processing: 0,
  unretriedDead: 0,
  oldestWaitingSeconds: null,
  hasWorker: false,
  strandedAgent: null,
};
const NO_TREND = { growth: 0, movingSeconds: 0 };

/** Reads the evidence for every type at once. */
export async function health({ read, settings, workspaceId }: Scope): Promise<(type: string, holds: Holds) => Health> {
  const byType = <Row extends { type: string }>(rows: Row[]): Map<string, Row> =>
    new Map(rows.map((row) => [row.type, row]));
  const [evidence, trends] = await Promise.all([
    read(READ_EVIDENCE({ workspaceId })).then(byType),
    read(READ_TRENDS({ workspaceId })).then(byType),
  ]);
  return (type, holds) =>
    healthOf({
      ...holds,
      ...(evidence.get(type) ?? NO_WORK),
      ...(trends.get(type) ?? NO_TREND),
      slowAfterSeconds: settingsOf(settings, type).slowAfterMs / 1000,
    });
}
