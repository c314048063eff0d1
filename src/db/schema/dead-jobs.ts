import { type SQL, sql } from 'drizzle-orm';
import { index, text } from 'drizzle-orm/pg-core';
import { indexMark, instant, jobId, name, stateColumns, workqueue } from './columns.js';

/** The predicate of each index. A statement picks an index by repeating its predicate. */
export const DEAD_INDEX = {
  byWorkspace: indexMark('attempts', 1),
  byType: indexMark('attempts', 2),
  bySignature: indexMark('attempts', 3),
  byIncident: sql`incident_id IS NOT NULL AND ${indexMark('attempts', 4)}`,
  byWorkflow: sql`workflow_id IS NOT NULL AND ${indexMark('attempts', 5)}`,
  retried: sql`retry_job_id IS NOT NULL AND ${indexMark('attempts', 6)}`,
  byAge: indexMark('attempts', 7),
} satisfies Record<string, SQL>;

export const deadJobs = workqueue.table(
  'dead_jobs',
  {
    ...stateColumns(),
    // A dead job has failed, and its last failure is when it was given up on.
    failedAt: instant('failed_at').notNull(),
    lastError: text('last_error').notNull(),
    signature: name('signature').notNull(),
    pattern: text('pattern').notNull(),
    /** A copy, so that a search reads this table alone. */
    description: text('description'),
    // All three are null until someone retries it.
    retryJobId: jobId('retry_job_id'),
    retriedBy: text('retried_by'),
    retriedAt: instant('retried_at'),
  },
  (job) => {
    const inOrder = [job.failedAt, job.id] as const;
    return [
      index('dead_jobs_by_workspace')
        .on(job.workspaceId, ...inOrder)
        .where(DEAD_INDEX.byWorkspace),
      index('dead_jobs_by_type')
        .on(job.workspaceId, job.type, ...inOrder)
        .where(DEAD_INDEX.byType),
      index('dead_jobs_by_signature')
        .on(job.workspaceId, job.signature, ...inOrder)
        .where(DEAD_INDEX.bySignature),
      index('dead_jobs_by_incident')
        .on(job.workspaceId, job.incidentId, ...inOrder)
        .where(DEAD_INDEX.byIncident),
      index('dead_jobs_by_workflow')
        .on(job.workspaceId, job.workflowId, ...inOrder)
        .where(DEAD_INDEX.byWorkflow),
      index('dead_jobs_retried')
        .on(job.workspaceId, ...inOrder)
        .where(DEAD_INDEX.retried),
      index('dead_jobs_by_age').on(job.failedAt).where(DEAD_INDEX.byAge),
    ];
  },
);
