import { type SQL, sql } from 'drizzle-orm';
import { agentsServedBy, liveWorkersOf } from '../db/eligibility.js';
import { type RowOf, selectList } from '../db/rows.js';
import { PROCESSING_INDEX, processingJobs } from '../db/schema/processing-jobs.js';
import { QUEUED_INDEX, queuedJobs } from '../db/schema/queued-jobs.js';
import { workers } from '../db/schema/workers.js';
import { IN_WORKSPACE, statement } from '../db/statement.js';
import type { LiveWorker, Workload } from '../model/workers.js';
import type { Scope } from './scope.js';

/** The `name` of each agent that queued jobs are assigned to, by hopping through the index from one to the next. */
export function assignedAgentsOf(workspaceId: SQL): SQL {
  const next = (previous: SQL): SQL => sql`(
    SELECT ${queuedJobs.agent} FROM ${queuedJobs}
    WHERE ${QUEUED_INDEX.assigned} AND ${queuedJobs.workspaceId} = ${workspaceId} AND ${queuedJobs.agent} > ${previous}
    ORDER BY ${queuedJobs.agent} LIMIT 1
  )`;
  return sql`(
    WITH RECURSIVE hops (name) AS (SELECT ${next(sql`''`)} UNION ALL SELECT ${next(sql`name`)} FROM hops WHERE name IS NOT NULL)
    SELECT name FROM hops WHERE name IS NOT NULL
  )`;
}

const WORKER = {
  workerId: workers.id,
  agent: workers.agent,
  agentsServed: sql<string[]>`to_json(${agentsServedBy(workers.agent)})`,
  types: sql<string[]>`to_json(${workers.types})`,
  concurrency: sql<number[]>`to_json(${workers.concurrency})`,
  capacity: workers.capacity,
  draining: workers.draining,
  startedAt: workers.startedAt,
  lastSeenAt: workers.lastSeenAt,
};

const WORKERS = statement<RowOf<typeof WORKER>>()(
  IN_WORKSPACE,
  ({ workspaceId }) =>
    sql`SELECT ${selectList(WORKER)} FROM ${liveWorkersOf(workspaceId)} ORDER BY ${workers.agent}, ${workers.startedAt}, ${workers.id}`,
);

export function liveWorkers({ read, workspaceId }: Scope): Promise<LiveWorker[]> {
  return read(WORKERS({ workspaceId }));
}

const LOAD = { workerId: processingJobs.workerId, type: processingJobs.type, jobs: sql<number>`count(*)::int` };

const WORKLOAD = statement<RowOf<typeof LOAD>>()(
  IN_WORKSPACE,
  ({ workspaceId }) => sql`
    SELECT ${selectList(LOAD)} FROM ${processingJobs}
    WHERE ${PROCESSING_INDEX} AND ${processingJobs.workerId} = ANY(ARRAY(SELECT ${workers.id} FROM ${liveWorkersOf(workspaceId)}))
    GROUP BY ${processingJobs.workerId}, ${processingJobs.type}`,
);

/** It counts other workspaces' jobs too, since they fill a shared worker, so it may only ever be shown as free slots. */
export async function workload({ read, workspaceId }: Scope): Promise<Workload> {
  const byWorker: Workload = new Map();
  for (const { workerId, type, jobs } of await read(WORKLOAD({ workspaceId }))) {
    byWorker.getOrInsert(workerId, new Map()).set(type, jobs);
  }
  return byWorker;
}

const AGENTS = statement<{ name: string }>()(
  IN_WORKSPACE,
  ({ workspaceId }) =>
    sql`${assignedAgentsOf(workspaceId)} UNION SELECT ${workers.agent} FROM ${liveWorkersOf(workspaceId)} ORDER BY name`,
);

export async function agents({ read, workspaceId }: Scope): Promise<string[]> {
  return (await read(AGENTS({ workspaceId }))).map(({ name }) => name);
}
