import { type Column, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { Job, JobState, StoredJob } from '../model/job.js';
import { priorityOf } from '../model/priority.js';
import { type RowOf, selectList } from './rows.js';
import { deadJobs } from './schema/dead-jobs.js';
import { finishedJobs } from './schema/finished-jobs.js';
import { jobs } from './schema/jobs.js';
import { processingJobs } from './schema/processing-jobs.js';
import { queuedJobs } from './schema/queued-jobs.js';
import { statement } from './statement.js';
import { epochOf } from './time.js';

export const STATE_TABLES = [queuedJobs, processingJobs, deadJobs, finishedJobs] as const;

export type StateTable = (typeof STATE_TABLES)[number];

/** A column of `jobs`, looked up for one job. */
export function factOf<Value>(id: SQLWrapper, column: Column): SQL<Value> {
  return sql`(SELECT ${column} FROM ${jobs} WHERE ${jobs.id} = ${id})`;
}

export function descriptionIn(table: StateTable): SQL<string | null> {
  return 'description' in table ? sql`${table.description}` : factOf(table.id, jobs.description);
}

export function stateIn(table: StateTable): SQL<JobState> {
  if (table === finishedJobs) return sql`CASE WHEN ${finishedJobs.isCancelled} THEN 'cancelled' ELSE 'completed' END`;
  return sql.raw(
    table === queuedJobs ? `'queued'::text` : table === deadJobs ? `'dead'::text` : `'processing'::text`,
  ) as SQL<JobState>;
}

type StateRow = Record<
  | 'id'
  | 'workspaceId'
  | 'type'
  | 'agent'
  | 'rank'
  | 'attempts'
  | 'maxAttempts'
  | 'incidentId'
  | 'workflowId'
  | 'enqueuedAt'
  | 'runAt',
  SQLWrapper
>;

/** What every view of a job takes from its state's row. */
export function commonFields(row: StateRow) {
  return {
    jobId: sql<string>`${row.id}`,
    workspaceId: sql<string>`${row.workspaceId}`,
    type: sql<string>`${row.type}`,
    incidentId: sql<string | null>`${row.incidentId}`,
    workflowId: sql<string | null>`${row.workflowId}`,
    agent: sql<string | null>`nullif(${row.agent}, '')`,
    rank: sql<number>`${row.rank}`,
    attempts: sql<number>`${row.attempts}`,
    maxAttempts: sql<number>`${row.maxAttempts}`,
  };
}

/** Joins the facts of the job with this id, for `jobFields`. OFFSET 0 keeps the planner from making a join of the lookup. */
export function joinFacts(id: SQLWrapper): SQL {
  return sql`CROSS JOIN LATERAL (
    SELECT ${jobs.description}, ${jobs.payload}, ${jobs.uniqueKey}, ${jobs.traceparent} FROM ${jobs} WHERE ${jobs.id} = ${id} OFFSET 0
  ) facts`;
}

/** What the host's own code is given of a job. */
export function jobFields(row: StateRow) {
  return {
    ...commonFields(row),
    enqueuedAt: epochOf(row.enqueuedAt),
    runAt: epochOf(row.runAt),
    description: sql<string | null>`facts.description`,
    payload: sql<unknown>`facts.payload`,
    uniqueKey: sql<string | null>`facts.unique_key`,
  };
}

export function storedJobFields(table: StateTable) {
  return { ...jobFields(table), state: stateIn(table), lastError: sql<string | null>`${table.lastError}` };
}

export type JobRow = RowOf<ReturnType<typeof jobFields>>;
export type StoredJobRow = RowOf<ReturnType<typeof storedJobFields>>;

/** One statement, so that a job that moves meanwhile is found in one state or the other. Each comes as JSON, so any connection will do. */
export const FIND_STORED_JOBS = statement<{ job: string }>()(
  { workspaceId: 'text', jobIds: 'bigint[]' },
  ({ workspaceId, jobIds }) => {
    const inEachState = STATE_TABLES.map(
      (table) => sql`
      SELECT ${selectList({ ...storedJobFields(table), jobId: sql`${table.id}::text` })} FROM ${table} ${joinFacts(table.id)}
      WHERE ${table.id} = ANY(${jobIds}) AND ${table.workspaceId} = ${workspaceId}`,
    );
    return sql`SELECT to_json(job)::text AS job FROM (${sql.join(inEachState, sql` UNION ALL `)}) job`;
  },
);

export function parseStoredJob({ job }: { job: string }): StoredJob {
  return toStoredJob(JSON.parse(job));
}

function toDate(seconds: number): Date {
  // Rounding to the microsecond first keeps a float's error from costing a millisecond.
  return new Date(Math.round(seconds * 1e6) / 1000);
}

export function toJob(row: JobRow): Job {
  return {
    jobId: row.jobId,
    workspaceId: row.workspaceId,
    type: row.type,
    description: row.description,
    incidentId: row.incidentId,
    workflowId: row.workflowId,
    agent: row.agent,
    priority: priorityOf(row.rank),
    attempts: row.attempts,
    maxAttempts: row.maxAttempts,
    payload: row.payload,
    uniqueKey: row.uniqueKey,
    enqueuedAt: toDate(row.enqueuedAt),
    runAt: toDate(row.runAt),
  };
}

export function toStoredJob(row: StoredJobRow): StoredJob {
  return { ...toJob(row), state: row.state, lastError: row.lastError };
}
