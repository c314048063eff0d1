import { type SQL, sql } from 'drizzle-orm';
import { INDEXED } from '../db/indexed.js';
import { instant, template } from '../db/statement.js';
import type { LiveWorker, Workload } from '../model/workers.js';
import type { InWorkspace, Scope } from './scope.js';

/** The workers that are answering and may take this workspace's jobs. */
export function liveWorkersOf(workspaceId: SQL): SQL {
  return sql`(
    SELECT * FROM workqueue.workers
    WHERE lease_ends_at >= statement_timestamp() AND (workspace_id IS NULL OR workspace_id = ${workspaceId})
  ) workers`;
}

/** The agents that queued jobs are assigned to, by hopping through the index from one to the next. */
export function assignedAgentsOf(workspaceId: SQL): SQL {
  const next = (previous: SQL): SQL => sql`(
    SELECT agent FROM workqueue.jobs WHERE workspace_id = ${workspaceId} AND agent > ${previous} AND ${INDEXED.assigned}
    ORDER BY agent LIMIT 1
  )`;
  return sql`(
    WITH RECURSIVE hops (name) AS (SELECT ${next(sql`''`)} UNION ALL SELECT ${next(sql`name`)} FROM hops WHERE name IS NOT NULL)
    SELECT name FROM hops WHERE name IS NOT NULL
  )`;
}

const WORKERS = template<InWorkspace>(
  ({ workspaceId }) => sql`
    SELECT id AS "workerId", agent, to_json(types) AS types, to_json(concurrency) AS concurrency, capacity, draining,
      ${instant(sql`started_at`)} AS "startedAt", ${instant(sql`last_seen_at`)} AS "lastSeenAt"
    FROM ${liveWorkersOf(workspaceId)} ORDER BY agent, started_at, id`,
);

export function liveWorkers({ pool, workspaceId }: Scope): Promise<LiveWorker[]> {
  return pool.run(WORKERS({ workspaceId }));
}

const WORKLOAD = template<InWorkspace>(
  ({ workspaceId }) => sql`
    SELECT worker_id AS "workerId", type, count(*)::int AS jobs FROM workqueue.jobs
    WHERE ${INDEXED.processing} AND worker_id = ANY(ARRAY(SELECT id FROM ${liveWorkersOf(workspaceId)}))
    GROUP BY worker_id, type`,
);

/** It counts other workspaces' jobs too, since they fill a shared worker, so it may only ever be shown as free slots. */
export async function workload({ pool, workspaceId }: Scope): Promise<Workload> {
  const byWorker: Workload = new Map();
  for (const { workerId, type, jobs } of await pool.run<{ workerId: string; type: string; jobs: number }>(
    WORKLOAD({ workspaceId }),
  )) {
    byWorker.set(workerId, (byWorker.get(workerId) ?? new Map()).set(type, jobs));
  }
  return byWorker;
}

const AGENTS = template<InWorkspace>(
  ({ workspaceId }) =>
    sql`${assignedAgentsOf(workspaceId)} UNION SELECT agent FROM ${liveWorkersOf(workspaceId)} ORDER BY name`,
);

export async function agents({ pool, workspaceId }: Scope): Promise<string[]> {
  return (await pool.run<{ name: string }>(AGENTS({ workspaceId }))).map(({ name }) => name);
}
