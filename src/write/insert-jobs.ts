import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { columnsOf, insertFrom, isAmong } from '../db/rows.js';
import { jobs } from '../db/schema/jobs.js';
import { queuedJobs } from '../db/schema/queued-jobs.js';
import { schedules } from '../db/schema/schedules.js';
import { uniqueKeys } from '../db/schema/unique-keys.js';
import { NOW } from '../db/time.js';

// How a job comes to be, for enqueues and schedules alike.

export const NEXT_JOB_ID: SQL = sql`nextval('workqueue.jobs_id_seq')`;

const { id, uniqueKey, runAt, traceparent } = { ...columnsOf(jobs, 'new_jobs'), ...columnsOf(queuedJobs, 'new_jobs') };

/** The columns of the CTE `new_jobs`: those that a schedule has of a job, and four more. */
const newJob = { ...columnsOf(schedules, 'new_jobs'), id, uniqueKey, runAt, traceparent };

const NULL = sql`NULL`;
const ZERO = sql`0`;

/** The CTEs that write each row of `new_jobs` as a queued job. A `run_at` that is null or past means now. */
export const INSERT_NEW_JOBS: SQL = sql`
  facts AS (${insertFrom(jobs, { ...newJob, enqueuedAt: NOW })} FROM new_jobs),
  queued AS (${insertFrom(queuedJobs, {
    ...newJob,
    enqueuedAt: NOW,
    runAt: sql`greatest(${newJob.runAt}, ${NOW})`,
    isReady: sql`(${newJob.runAt} > ${NOW}) IS NOT TRUE`,
    isPostponed: sql`false`,
    attempts: ZERO,
    failures: ZERO,
    rescues: ZERO,
    failedAt: NULL,
    lastError: NULL,
    signature: NULL,
    pattern: NULL,
  })} FROM new_jobs)`;

/**
 * Two CTEs. The second, named `winners`, has the rows of the CTE `candidates` that need no unique key or got theirs.
 * Keys are taken in their own order, so that two batches never wait for each other, and by the lowest id that asks.
 */
export function takeUniqueKeys(candidates: string, winners: string): SQL {
  const source = sql.raw(candidates);
  const key = { ...columnsOf(uniqueKeys, candidates), jobId: sql`${source}.id` };
  const bytewise = (name: SQLWrapper): SQL => sql`${name} COLLATE "C"`;
  return sql`
    taken_keys AS (
      ${insertFrom(uniqueKeys, key)} FROM ${source} WHERE ${key.uniqueKey} IS NOT NULL
      ORDER BY ${bytewise(key.uniqueKey)}, ${bytewise(key.workspaceId)}, ${bytewise(key.type)}, ${key.jobId}
      ON CONFLICT DO NOTHING RETURNING ${uniqueKeys.jobId}
    ),
    ${sql.raw(winners)} AS MATERIALIZED (
      SELECT * FROM ${source} WHERE ${key.uniqueKey} IS NULL OR ${isAmong(key.jobId, sql`TABLE taken_keys`)}
    )`;
}

/** Frees the unique keys of the jobs that a query gives the ids of. */
export function freeUniqueKeys(ids: SQL): SQL {
  return sql`DELETE FROM ${uniqueKeys} WHERE ${uniqueKeys.jobId} = ANY(ARRAY(${ids}))`;
}
