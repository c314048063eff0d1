import { sql } from 'drizzle-orm';
import { IN_BACKLOG_LANE } from '../db/backlog.js';
import { sliceOf, THIS_MINUTE } from '../db/counts.js';
import { INDEXED } from '../db/indexed.js';
import { template } from '../db/statement.js';
import { type Health, type HealthEvidence, healthOf, TREND_SECONDS } from '../model/health.js';
import { settingsOf } from '../model/settings.js';
import type { Scope } from './scope.js';
import { lanesWithWaits } from './summaries.js';
import { assignedAgentsOf, liveWorkersOf } from './workers.js';

const TREND_START = sql`statement_timestamp() - ${sql.raw(`interval '${TREND_SECONDS} seconds'`)}`;

const EVIDENCE = template<{ workspaceId: string }>(
  ({ workspaceId }) => sql`
    WITH waits AS MATERIALIZED (${lanesWithWaits(workspaceId)}),
    lanes AS (SELECT *, count(waited) OVER (PARTITION BY type) > 0 AS has_due FROM waits),
    staffed AS MATERIALIZED (SELECT unnest(types) COLLATE "C" AS type, agent FROM ${liveWorkersOf(workspaceId)} WHERE NOT draining),
    agents AS MATERIALIZED ${assignedAgentsOf(workspaceId)},
    -- Each source gives its part of a type's figures. The due jobs are those never deferred, plus
    -- the deferred ones of this minute and earlier, less those whose second has not come.
    parts (type, queued, due, processing, unretried, waited, due_tiers, growth, moved_at) AS (
      SELECT type, queued, queued - deferred - (
          SELECT count(*) FROM workqueue.jobs
          WHERE lane.has_due AND lane.deferred > 0 AND workspace_id = ${workspaceId} AND priority = lane.priority AND ${IN_BACKLOG_LANE}
            AND run_at > statement_timestamp() AND run_at < ${THIS_MINUTE} + interval '1 minute'
        ),
        processing, unretried, waited, CASE WHEN assigned = 1 AND waited IS NOT NULL THEN priority END, 0, NULL::timestamptz
      FROM lanes lane
      UNION ALL
      SELECT type, 0, jobs, 0, 0, NULL, NULL, 0, NULL FROM workqueue.due_totals
      WHERE workspace_id = ${workspaceId} AND minute <= ${THIS_MINUTE}
      UNION ALL
      SELECT type, 0, jobs, 0, 0, NULL, NULL, 0, NULL FROM workqueue.due_changes
      WHERE workspace_id = ${workspaceId} AND minute <= ${THIS_MINUTE}
      UNION ALL
      SELECT type, 0, 0, 0, 0, NULL, NULL, queued, first_at FROM workqueue.trend_totals
      WHERE workspace_id = ${workspaceId} AND slice >= ${TREND_START}
      UNION ALL
      SELECT type, 0, 0, 0, 0, NULL, NULL, queued, at FROM workqueue.count_changes
      WHERE workspace_id = ${workspaceId} AND queued <> 0 AND ${sliceOf(sql`at`)} >= ${TREND_START}
    )
    SELECT summed.*, type IN (SELECT type FROM staffed) AS "hasWorker", (
      SELECT name FROM agents
      WHERE due_tiers IS NOT NULL AND CASE WHEN (summed.type, name) NOT IN (SELECT * FROM staffed) THEN EXISTS (
        SELECT FROM unnest(due_tiers) AS tier (priority), LATERAL (
          SELECT FROM workqueue.jobs
          WHERE workspace_id = ${workspaceId} AND agent = name AND type = summed.type AND priority = tier.priority
            AND run_at <= statement_timestamp() AND ${INDEXED.assigned}
          LIMIT 1
        ) job
      ) END
      LIMIT 1
    ) AS "strandedAgent"
    FROM (
      SELECT type, sum(queued)::int AS queued, sum(processing)::int AS processing,
        CASE WHEN count(waited) > 0 THEN sum(due)::int ELSE 0 END AS due,
        sum(unretried)::int AS "unretriedDead", max(waited) AS "oldestWaitingSeconds", sum(growth)::int AS growth,
        coalesce(date_part('epoch', statement_timestamp() - min(moved_at)), 0) AS "movingSeconds",
        array_agg(due_tiers) FILTER (WHERE due_tiers IS NOT NULL) AS due_tiers
      FROM parts GROUP BY type
    ) summed`,
);

type Evidence = Omit<HealthEvidence, 'slowAfterSeconds'>;

/** For a type whose last job finished after its summary was read. */
const NOTHING: Evidence = {
  queued: 0,
  due: 0,
  processing: 0,
  unretriedDead: 0,
  oldestWaitingSeconds: null,
  hasWorker: false,
  strandedAgent: null,
  growth: 0,
  movingSeconds: 0,
};

/** Reads the evidence for every type in one snapshot. */
export async function health({ pool, settings, workspaceId }: Scope): Promise<(type: string) => Health> {
  const rows = await pool.run<Evidence & { type: string }>(EVIDENCE({ workspaceId }));
  const byType = new Map(rows.map((row) => [row.type, row]));
  return (type) =>
    healthOf({ ...(byType.get(type) ?? NOTHING), slowAfterSeconds: settingsOf(settings, type).slowAfterMs / 1000 });
}
