import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { boolean, index, text, uuid } from 'drizzle-orm/pg-core';
import { indexMark, instant, name, stateColumns, workqueue } from './columns.js';

export const PROCESSING_INDEX: SQL = indexMark('attempts', 1);

/** The index holds ids in blocks of 256, because PostgreSQL stores equal keys once. Whole ids made every count twice as slow. */
function blockOf(id: SQLWrapper): SQL {
  return sql`(${id} >> 8)`;
}

/** There are no more of these rows than slots, so they are counted where they are, and one index serves every read. */
export const processingJobs = workqueue.table(
  'processing_jobs',
  {
    ...stateColumns(),
    startedAt: instant('started_at').notNull(),
    /** The end of the first lease. From then on the claim lasts while its worker's row names the job. */
    leaseEndsAt: instant('lease_ends_at').notNull(),
    /** Drawn at random for each claim. Only who has it can record the attempt's outcome. */
    token: uuid('token').notNull(),
    workerId: name('worker_id').notNull(),
    workerAgent: name('worker_agent').notNull(),
    /** Whether the host has asked for the attempt to end. */
    isAborted: boolean('is_aborted').notNull(),
    /** The last line that the handler reported. */
    progress: text('progress'),
  },
  (job) => [
    index('processing_jobs_by_workspace').on(job.workspaceId, job.type, blockOf(sql`id`)).where(PROCESSING_INDEX),
  ],
);

/** The condition for the processing jobs of a workspace and type, none of which has an id below `firstId`. */
export function isProcessingFrom(workspaceId: SQL, type: SQL, firstId: SQL): SQL {
  return sql`${PROCESSING_INDEX} AND ${processingJobs.workspaceId} = ${workspaceId} AND ${processingJobs.type} = ${type}
    AND ${blockOf(processingJobs.id)} >= ${blockOf(firstId)}`;
}
