import { type SQL, sql } from 'drizzle-orm';
import { inBacklogLane } from '../db/backlog.js';
import { counts, countsOf } from '../db/counts.js';
import { liveWorkersOf } from '../db/eligibility.js';
import { commaList, type RowOf, selectList } from '../db/rows.js';
import { isProcessingFrom, PROCESSING_INDEX, processingJobs } from '../db/schema/processing-jobs.js';
import { queuedJobs } from '../db/schema/queued-jobs.js';
import { workers } from '../db/schema/workers.js';
import { statement } from '../db/statement.js';
import { NOW, secondsSince, textOf } from '../db/time.js';
import { IN_WORKSPACE, type Scope } from './scope.js';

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
export function lanesWithWaits(workspaceId: SQL | 'all'): SQL {
  const key = commaList([counts.workspaceId, counts.type, counts.assigned, counts.rank]);
  return sql`
    WITH counted AS (
      SELECT ${key}, sum(${counts.queued})::int AS queued, sum(${counts.awaitingRetry})::int AS awaiting_retry, sum(${counts.scheduled})::int AS scheduled,
        sum(${counts.postponed})::int AS postponed, sum(${counts.dead})::int AS dead, sum(${counts.unretried})::int AS unretried,
        min(${counts.firstRunAt}) AS first_run_at, min(${counts.firstProcessingId}) AS first_processing_id
      FROM ${countsOf(workspaceId)} GROUP BY ${key}
    )
    SELECT workspace_id, type, assigned, queued, awaiting_retry, scheduled, postponed, dead, unretried, 0 AS processing, 0 AS stalled, (
      SELECT ${secondsSince(queuedJobs.runAt)} FROM ${queuedJobs}
      WHERE lane.queued > 0 AND lane.first_run_at <= ${NOW} AND ${inBacklogLane(sql`lane.workspace_id`)}
        AND ${queuedJobs.runAt} BETWEEN lane.first_run_at AND ${NOW}
      ORDER BY ${queuedJobs.runAt} LIMIT 1
    ) AS waited
    FROM counted lane WHERE lane.queued + lane.dead > 0
    UNION ALL
    SELECT job.workspace_id, job.type, NULL, 0, 0, 0, 0, 0, 0, count(*)::int,
      count(*) FILTER (WHERE job.worker_id NOT IN (SELECT ${workers.id} FROM ${liveWorkersOf(workspaceId)}))::int, NULL
    FROM ${processingIn(workspaceId)} GROUP BY job.workspace_id, job.type`;
}

const total = (column: string): SQL<number> => sql`coalesce(sum(${sql.raw(column)}), 0)::int`;

const FIGURES = {
  /** Null for the figures over all types. */
  type: sql<string | null>`type`,
  queued: total('queued'),
  awaitingRetry: total('awaiting_retry'),
  processing: total('processing'),
  stalled: total('stalled'),
  dead: total('dead'),
  oldestWaitingSeconds: sql<number | null>`max(waited)`,
  asOf: textOf(NOW),
};

export type Figures = RowOf<typeof FIGURES> & { workspaceId: string };
export type Summary = Figures & { type: string };

export interface Overview {
  summaries: Summary[];
  totals: Figures;
}

const OVERVIEW = statement<Figures>()(
  IN_WORKSPACE,
  ({ workspaceId }) => sql`
    WITH lanes AS MATERIALIZED (${lanesWithWaits(workspaceId)})
    SELECT ${selectList({ ...FIGURES, workspaceId })} FROM lanes GROUP BY ROLLUP (type) ORDER BY type NULLS FIRST`,
);

/** One statement, so the rows, their totals and the time agree. */
export async function overview({ read, workspaceId }: Scope): Promise<Overview> {
  const [totals, ...summaries] = (await read(OVERVIEW({ workspaceId }))) as [Figures, ...Summary[]];
  return { summaries, totals };
}
