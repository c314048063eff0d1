import { type SQL, sql } from 'drizzle-orm';
import { IN_BACKLOG_LANE } from '../db/backlog.js';
import { counts } from '../db/counts.js';
import { instant, template } from '../db/statement.js';
import type { Scope } from './scope.js';

export interface Figures {
  workspaceId: string;
  /** Null for the figures over all types. */
  type: string | null;
  queued: number;
  awaitingRetry: number;
  processing: number;
  dead: number;
  oldestWaitingSeconds: number | null;
}

export interface Overview {
  asOf: string;
  summaries: (Figures & { type: string })[];
  totals: Figures;
}

/** The counts of each backlog lane, and `waited`: for how many seconds its first job has been due. */
export function lanesWithWaits(workspaceId: SQL): SQL {
  return sql`
    SELECT lane.*, (
      SELECT date_part('epoch', statement_timestamp() - run_at) FROM workqueue.jobs
      WHERE lane.queued > 0 AND workspace_id = ${workspaceId} AND priority = lane.priority AND ${IN_BACKLOG_LANE}
        AND run_at <= statement_timestamp()
      ORDER BY run_at LIMIT 1
    ) AS waited
    FROM (
      SELECT type, assigned, priority, sum(queued) AS queued, sum(awaiting_retry) AS awaiting_retry, sum(deferred) AS deferred,
        sum(processing) AS processing, sum(dead) AS dead, sum(unretried) AS unretried
      FROM ${counts(workspaceId)} GROUP BY type, assigned, priority
    ) lane`;
}

const OVERVIEW = template<{ workspaceId: string }>(
  ({ workspaceId }) => sql`
    WITH lanes AS MATERIALIZED (${lanesWithWaits(workspaceId)})
    SELECT ${workspaceId}::text AS "workspaceId", type, coalesce(sum(queued), 0)::int AS queued,
      coalesce(sum(awaiting_retry), 0)::int AS "awaitingRetry", coalesce(sum(processing), 0)::int AS processing,
      coalesce(sum(dead), 0)::int AS dead, max(waited) AS "oldestWaitingSeconds", ${instant(sql`statement_timestamp()`)} AS "asOf"
    FROM lanes WHERE queued + processing + dead > 0 GROUP BY ROLLUP (type) ORDER BY type NULLS FIRST`,
);

/** One statement, so the rows, their totals and the time agree. */
export async function overview({ pool, workspaceId }: Scope): Promise<Overview> {
  const rows = await pool.run(OVERVIEW({ workspaceId }));
  const [totals, ...summaries] = rows as [Figures & { asOf: string }, ...Overview['summaries']];
  return { asOf: totals.asOf, summaries, totals };
}
