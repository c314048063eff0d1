import { type SQL, sql } from 'drizzle-orm';
import { agentsServedBy, isPaused, liveWorkersOf } from '../db/eligibility.js';
import { type RowOf, selectList } from '../db/rows.js';
import { attempts, IS_TELLING } from '../db/schema/attempts.js';
import { ALL_RANKS } from '../db/schema/columns.js';
import { jobCountChanges, trendCounts } from '../db/schema/counts.js';
import { FINISHED_INDEX, finishedJobs } from '../db/schema/finished-jobs.js';
import { QUEUED_INDEX, queuedJobs } from '../db/schema/queued-jobs.js';
import { IN_WORKSPACE, statement } from '../db/statement.js';
import { NOW, seconds, secondsSince, sliceOf } from '../db/time.js';
import {
  type Health,
  type HealthDetails,
  healthOf,
  JUDGED_ATTEMPTS,
  mostUrgentFirst,
  type StatusEvidence,
  statusOf,
  type Urgency,
  urgencyOf,
} from '../model/health.js';
import { type Settings, settingsOf, TYPE_DEFAULTS } from '../model/settings.js';
import { TREND_SECONDS } from '../model/time-windows.js';
import type { Scope } from './scope.js';
import { type Overview, overviewRows, SUMMARY, toOverview } from './summaries.js';
import { TYPE_FIGURES, typesOf } from './type-figures.js';
import { assignedAgentsOf } from './workers.js';

/**
 * The latest attempts of a row of `types`, newest first: "F" for one that failed and "." for any other. Attempts that end
 * together are recorded in separate statements, by outcome, so they are put back in the order in which they started.
 */
const LATEST_ATTEMPTS = sql`(
  SELECT string_agg(mark, '') FROM (
    SELECT * FROM (
      (
        SELECT ${attempts.startedAt}, ${attempts.jobId} AS id, CASE WHEN ${attempts.error} IS NULL THEN '.' ELSE 'F' END AS mark FROM ${attempts}
        WHERE ${IS_TELLING} AND ${attempts.workspaceId} = types.workspace_id AND ${attempts.type} = types.type
        ORDER BY ${attempts.endedAt} DESC, ${attempts.jobId} DESC LIMIT ${JUDGED_ATTEMPTS}
      ) UNION ALL (
        SELECT coalesce(${finishedJobs.startedAt}, ${finishedJobs.finishedAt}), ${finishedJobs.id}, '.' FROM ${finishedJobs}
        WHERE ${FINISHED_INDEX.byType} AND ${finishedJobs.workspaceId} = types.workspace_id AND ${finishedJobs.type} = types.type
          AND NOT ${finishedJobs.isCancelled}
        ORDER BY ${finishedJobs.finishedAt} DESC, ${finishedJobs.id} DESC LIMIT ${JUDGED_ATTEMPTS}
      )
    ) ended ORDER BY started_at DESC, id DESC LIMIT ${JUDGED_ATTEMPTS}
  ) latest
)`;

/** Whether some worker is taking the jobs of this agent in a row of `types`. */
function isStaffed(agent: SQL): SQL<boolean> {
  return sql`(('', types.type, ${agent}) IN (TABLE staffed) OR (types.workspace_id, types.type, ${agent}) IN (TABLE staffed))`;
}

/** What a status is decided by, apart from the trend. `agents` has the `name` of each agent that queued jobs are assigned to. */
function evidenceFields(agents: SQL) {
  const { workspaceId, type, awaitingRetry, oldestWaitingSeconds } = TYPE_FIGURES;
  return {
    workspaceId,
    type,
    awaitingRetry,
    oldestWaitingSeconds,
    unretriedDead: sql<number>`types.unretried::int`,
    hasWorker: isStaffed(sql`''`),
    strandedAgent: sql<string | null>`CASE WHEN types.has_assigned_due AND ${isStaffed(sql`''`)} THEN (
      SELECT agents.name FROM ${agents} agents
      WHERE CASE WHEN NOT ${isStaffed(sql`agents.name`)} THEN EXISTS (
        SELECT FROM ${queuedJobs}
        WHERE ${QUEUED_INDEX.assigned} AND ${queuedJobs.workspaceId} = types.workspace_id AND ${queuedJobs.agent} = agents.name
          AND ${queuedJobs.type} = types.type AND ${queuedJobs.rank} = ANY(${ALL_RANKS}) AND ${queuedJobs.runAt} <= ${NOW}
        OFFSET 0
      ) END
      LIMIT 1
    ) END`,
    latestAttempts: sql<string | null>`CASE WHEN types.awaiting_retry > 0 THEN ${LATEST_ATTEMPTS} END`,
  };
}

/** The CTE of the workspaces, types and agents that some worker is taking jobs for. A shared worker's workspace is empty. */
function staffed(workspaceId: SQL | 'all'): SQL {
  return sql`staffed AS MATERIALIZED (
    SELECT coalesce(worker.workspace_id, ''), type COLLATE "C", served COLLATE "C"
    FROM (SELECT * FROM ${liveWorkersOf(workspaceId)} AND NOT draining) worker,
    unnest(worker.types) type, unnest(${agentsServedBy(sql`worker.agent`)}) served
  )`;
}

/** Rows to sum for how the number of queued jobs has moved lately, as `moves`. */
function movesOf(workspaceId: SQL, type?: SQL): SQL {
  const start = sql`${NOW} - ${seconds(TREND_SECONDS)}`;
  const isOf = (table: typeof trendCounts | typeof jobCountChanges): SQL =>
    sql`${table.workspaceId} = ${workspaceId} AND ${type ? sql`${table.type} = ${type}` : sql`true`}`;
  return sql`(
    SELECT ${trendCounts.type}, ${trendCounts.queued}, ${trendCounts.firstAt} FROM ${trendCounts}
    WHERE ${isOf(trendCounts)} AND ${trendCounts.slice} >= ${start}
    UNION ALL
    SELECT ${jobCountChanges.type}, ${jobCountChanges.queued}, ${jobCountChanges.at} FROM ${jobCountChanges}
    WHERE ${isOf(jobCountChanges)} AND ${jobCountChanges.queued} <> 0 AND ${sliceOf(jobCountChanges.at)} >= ${start}
  ) moves`;
}

const EVIDENCE = {
  ...SUMMARY,
  ...evidenceFields(sql`assigned`),
  due: TYPE_FIGURES.due,
  postponed: sql<number>`types.postponed::int`,
};

const READ_EVIDENCE = statement<RowOf<typeof EVIDENCE>>()(
  IN_WORKSPACE,
  ({ workspaceId }) => sql`
    WITH ${staffed(workspaceId)}, assigned AS MATERIALIZED ${assignedAgentsOf(workspaceId)}
    SELECT ${selectList(EVIDENCE)} FROM ${overviewRows(workspaceId)}`,
);

const TREND = {
  type: sql<string>`type`,
  growth: sql<number>`sum(queued)::int`,
  movingSeconds: secondsSince(sql`min(first_at)`),
};

const READ_TRENDS = statement<RowOf<typeof TREND>>()(
  IN_WORKSPACE,
  ({ workspaceId }) => sql`SELECT ${selectList(TREND)} FROM ${movesOf(workspaceId)} GROUP BY type`,
);

/** For a type whose last job finished after its summary was read. */
const NO_WORK = {
  queued: 0,
  due: 0,
  awaitingRetry: 0,
  postponed: 0,
  processing: 0,
  stalled: 0,
  unretriedDead: 0,
  oldestWaitingSeconds: null,
  hasWorker: false,
  strandedAgent: null,
  latestAttempts: null,
};
const NO_TREND = { growth: 0, movingSeconds: 0 };

function slowAfterSecondsOf(settings: Settings, type: string): number {
  return settingsOf(settings, type).slowAfterMs / 1000;
}

export interface Verdicts {
  /** The evidence holds all that this does. */
  overview: Overview;
  healthOf(type: string, details: HealthDetails): Health;
}

/** Reads the evidence for every type at once. */
export async function verdicts({ read, settings, workspaceId }: Scope): Promise<Verdicts> {
  const [rows, trendRows] = await Promise.all([
    read(READ_EVIDENCE({ workspaceId })),
    read(READ_TRENDS({ workspaceId })),
  ]);
  const evidence = new Map(rows.map((row) => [row.type, row]));
  const trends = new Map(trendRows.map((row) => [row.type, row]));
  return {
    overview: toOverview(workspaceId, rows),
    healthOf: (type, details) =>
      healthOf({
        ...details,
        ...(evidence.get(type) ?? NO_WORK),
        ...(trends.get(type) ?? NO_TREND),
        isPaused: details.pause !== null,
        slowAfterSeconds: slowAfterSecondsOf(settings, type),
      }),
  };
}

type StatusRow = Omit<StatusEvidence, 'slowAfterSeconds'> & { workspaceId: string; type: string };

/** The trend matters only to work that is late, so it is not looked up for work that is within every threshold. */
const READ_ALL_EVIDENCE = statement<StatusRow>()({ leastSlowSeconds: 'float8' }, ({ leastSlowSeconds }) => {
  const [workspaceId, type] = [sql`types.workspace_id`, sql`types.type`];
  const fields = {
    ...evidenceFields(assignedAgentsOf(workspaceId)),
    isPaused: isPaused(workspaceId, type),
    growth: sql`CASE WHEN types.waited > ${leastSlowSeconds} THEN (SELECT coalesce(sum(queued), 0)::int FROM ${movesOf(workspaceId, type)}) ELSE 0 END`,
  } satisfies Record<keyof StatusRow, SQL>;
  return sql`WITH ${staffed('all')} SELECT ${selectList(fields)} FROM ${typesOf('all')}`;
});

/** The workspaces that have outstanding or dead work: the worst verdict first, and then the longest wait. */
export async function workspacesByUrgency(read: Scope['read'], settings: Settings): Promise<string[]> {
  const thresholds = [...settings.types.values(), TYPE_DEFAULTS].map(({ slowAfterMs }) => slowAfterMs / 1000);
  const rows = await read(READ_ALL_EVIDENCE({ leastSlowSeconds: Math.min(...thresholds) }), true);
  const worst = new Map<string, Urgency>();
  for (const row of rows) {
    const { urgency, waited } = worst.get(row.workspaceId) ?? { urgency: -1, waited: -1 };
    const status = statusOf({ ...row, slowAfterSeconds: slowAfterSecondsOf(settings, row.type) });
    worst.set(row.workspaceId, {
      urgency: Math.max(urgency, urgencyOf(status)),
      waited: Math.max(waited, row.oldestWaitingSeconds ?? -1),
    });
  }
  return [...worst]
    .sort(([aId, a], [bId, b]) => mostUrgentFirst(a, b) || (aId < bId ? -1 : 1))
    .map(([workspaceId]) => workspaceId);
}
