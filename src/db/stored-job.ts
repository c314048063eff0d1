import { type SQL, sql } from 'drizzle-orm';
import type { Job, StoredJob } from '../model/job.js';
import { priorityOf } from '../model/priority.js';

/** What both a handler and a list show of a job. */
export const FACT_COLUMNS: SQL = sql`id AS "jobId", workspace_id AS "workspaceId", type, description,
  incident_id AS "incidentId", workflow_id AS "workflowId", nullif(agent, '') AS agent, priority,
  attempts, max_attempts AS "maxAttempts"`;

export const JOB_COLUMNS: SQL = sql`${FACT_COLUMNS}, payload, unique_key AS "uniqueKey",
  date_part('epoch', enqueued_at) AS "enqueuedAt", date_part('epoch', run_at) AS "runAt"`;

export const STORED_JOB_COLUMNS: SQL = sql`${JOB_COLUMNS}, state::text, last_error AS "lastError"`;

export type JobRow<Shape extends Job = Job> = Omit<Shape, 'priority' | 'enqueuedAt' | 'runAt'> & {
  priority: number;
  enqueuedAt: number;
  runAt: number;
};

export type StoredJobRow = JobRow<StoredJob>;

function toDate(seconds: number): Date {
  // Rounding to the microsecond first keeps a float's error from costing a millisecond.
  return new Date(Math.round(seconds * 1e6) / 1000);
}

export function toJob<Shape extends Job>(row: JobRow<Shape>): Shape {
  const parsed = { priority: priorityOf(row.priority), enqueuedAt: toDate(row.enqueuedAt), runAt: toDate(row.runAt) };
  return { ...row, ...parsed } as unknown as Shape;
}
