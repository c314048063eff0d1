import { sql } from 'drizzle-orm';
import { commonFields, descriptionIn, type StateTable, stateIn } from '../db/job-fields.js';
import type { RowOf } from '../db/rows.js';
import { deadJobs } from '../db/schema/dead-jobs.js';
import { finishedJobs } from '../db/schema/finished-jobs.js';
import { processingJobs } from '../db/schema/processing-jobs.js';
import { queuedJobs } from '../db/schema/queued-jobs.js';
import { NOW, secondsSince, textOf } from '../db/time.js';
import type { JobState } from '../model/job.js';

// A job as lists show it, in each state: without its payload, and with `at`, the time that its list is sorted by.

function listedFields<State extends JobState>(table: StateTable) {
  return {
    ...commonFields(table),
    state: sql<State>`${stateIn(table)}`,
    description: descriptionIn(table),
    lastError: sql<string | null>`${table.lastError}`,
    enqueuedAt: table.enqueuedAt,
  };
}

export const QUEUED_JOB = {
  ...listedFields<'queued'>(queuedJobs),
  at: queuedJobs.runAt,
  isPostponed: queuedJobs.isPostponed,
  signature: queuedJobs.signature,
  isDue: sql<boolean>`${queuedJobs.runAt} <= ${NOW}`,
};

export const PROCESSING_JOB = {
  ...listedFields<'processing'>(processingJobs),
  at: processingJobs.startedAt,
  runningSeconds: secondsSince(processingJobs.startedAt),
  workerId: processingJobs.workerId,
  progress: processingJobs.progress,
};

export const DEAD_JOB = {
  ...listedFields<'dead'>(deadJobs),
  at: deadJobs.failedAt,
  lastError: deadJobs.lastError,
  signature: deadJobs.signature,
  retry: sql<{
    jobId: string;
    requestedBy: string;
    requestedAt: string;
  } | null>`CASE WHEN ${deadJobs.retryJobId} IS NOT NULL THEN
    json_build_object('jobId', ${deadJobs.retryJobId}::text, 'requestedBy', ${deadJobs.retriedBy}, 'requestedAt', ${textOf(deadJobs.retriedAt)})
  END`,
};

export const FINISHED_JOB = { ...listedFields<'completed' | 'cancelled'>(finishedJobs), at: finishedJobs.finishedAt };

export type QueuedJob = RowOf<typeof QUEUED_JOB>;
export type ProcessingJob = RowOf<typeof PROCESSING_JOB>;
export type DeadJob = RowOf<typeof DEAD_JOB>;
export type FinishedJob = RowOf<typeof FINISHED_JOB>;
export type ListedJob = QueuedJob | ProcessingJob | DeadJob | FinishedJob;
