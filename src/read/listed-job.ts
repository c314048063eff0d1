import { type SQL, sql } from 'drizzle-orm';
import { instant } from '../db/statement.js';
import { FACT_COLUMNS } from '../db/stored-job.js';
import type { JobFacts, JobState } from '../model/job.js';

/** A job as lists show it: without its payload, and with times as text that keeps their microseconds. */
export interface ListedJob extends Omit<JobFacts, 'priority' | 'enqueuedAt' | 'runAt'> {
  state: JobState;
  priority: number;
  lastError: string | null;
  enqueuedAt: string;
  /** The time that its state sorts by: when it falls due, started or finished. */
  at: string;
  isDue: boolean;
  runningSeconds: number | null;
  workerId: string | null;
  signature: string | null;
  retryJobId: string | null;
  retriedBy: string | null;
  retriedAt: string | null;
}

export const LISTED_COLUMNS: SQL = sql`${FACT_COLUMNS}, state::text, last_error AS "lastError",
  ${instant(sql`enqueued_at`)} AS "enqueuedAt", ${instant(sql`coalesce(finished_at, started_at, run_at)`)} AS at,
  run_at <= statement_timestamp() AS "isDue", date_part('epoch', statement_timestamp() - started_at) AS "runningSeconds",
  worker_id AS "workerId", signature,
  retry_job_id AS "retryJobId", retried_by AS "retriedBy", ${instant(sql`retried_at`)} AS "retriedAt"`;
