import { sql } from 'drizzle-orm';
import { type RowOf, selectList } from '../db/rows.js';
import { attempts } from '../db/schema/attempts.js';
import { finishedJobs } from '../db/schema/finished-jobs.js';
import { statement } from '../db/statement.js';
import type { Scope } from './scope.js';

export type AttemptOutcome = (typeof attempts.outcome.enumValues)[number] | 'completed';

const SETBACK = {
  jobId: attempts.jobId,
  number: attempts.number,
  startedAt: attempts.startedAt,
  endedAt: attempts.endedAt,
  outcome: sql<AttemptOutcome>`${attempts.outcome}`,
  agent: attempts.workerAgent,
  error: attempts.error,
};

/** The attempt that completed a job is told by the job's own row. */
const COMPLETION = {
  jobId: finishedJobs.id,
  number: finishedJobs.attempts,
  startedAt: finishedJobs.startedAt,
  endedAt: finishedJobs.finishedAt,
  outcome: sql`'completed'`,
  agent: finishedJobs.workerAgent,
  error: sql`NULL`,
} satisfies Record<keyof typeof SETBACK, unknown>;

export type EndedAttempt = RowOf<typeof SETBACK>;

const HISTORY = statement<EndedAttempt>()(
  { workspaceId: 'text', jobIds: 'bigint[]' },
  ({ workspaceId, jobIds }) => sql`
    SELECT ${selectList(SETBACK)} FROM ${attempts} WHERE ${attempts.jobId} = ANY(${jobIds}) AND ${attempts.workspaceId} = ${workspaceId}
    UNION ALL
    SELECT ${selectList(COMPLETION)} FROM ${finishedJobs}
    WHERE ${finishedJobs.id} = ANY(${jobIds}) AND ${finishedJobs.workspaceId} = ${workspaceId} AND ${finishedJobs.startedAt} IS NOT NULL
    ORDER BY number DESC`,
);

/** The attempts of each job, newest first, in the order of the ids. */
export async function historiesOf({ read, workspaceId }: Scope, jobIds: readonly string[]): Promise<EndedAttempt[][]> {
  const byJob = Map.groupBy(await read(HISTORY({ workspaceId, jobIds })), (attempt) => attempt.jobId);
  return jobIds.map((jobId) => byJob.get(jobId) ?? []);
}
