import { type SQL, sql } from 'drizzle-orm';
import { boolean, check, index, text } from 'drizzle-orm/pg-core';
import { RANKS } from '../../model/priority.js';
import { IS_ASSIGNED, indexMark, stateColumns, workqueue } from './columns.js';

/** The predicate of each index. A statement picks an index by repeating its predicate. */
export const QUEUED_INDEX = {
  ready: sql`is_ready AND ${indexMark('attempts', 1)}`,
  scheduled: sql`NOT is_ready AND ${indexMark('attempts', 2)}`,
  backlog: indexMark('attempts', 3),
  assigned: sql`agent <> '' AND ${indexMark('attempts', 4)}`,
  awaitingRetry: sql`failures > 0 AND ${indexMark('attempts', 5)}`,
  byIncident: sql`incident_id IS NOT NULL AND ${indexMark('attempts', 6)}`,
  byWorkflow: sql`workflow_id IS NOT NULL AND ${indexMark('attempts', 7)}`,
  bySignature: sql`signature IS NOT NULL AND ${indexMark('attempts', 8)}`,
  byFailure: sql`signature IS NOT NULL AND ${indexMark('attempts', 9)}`,
} satisfies Record<string, SQL>;

export const queuedJobs = workqueue.table(
  'queued_jobs',
  {
    ...stateColumns(),
    /** False for a job that was queued for later, until a worker admits it. Only claims and counts go by it. */
    isReady: boolean('is_ready').notNull(),
    /** A copy, so that a search reads this table alone. */
    description: text('description'),
    /** Whether its last attempt ended in `RetryLater`. */
    isPostponed: boolean('is_postponed').notNull(),
  },
  (job) => {
    const inOrder = [job.rank, job.runAt, job.id] as const;
    return [
      check('queued_jobs_can_run', sql.raw(`rank = ANY('{${RANKS}}') AND attempts < max_attempts`)),
      index('queued_jobs_ready')
        .on(job.type, job.agent, job.rank, job.workspaceId, job.runAt, job.id)
        .where(QUEUED_INDEX.ready),
      index('queued_jobs_scheduled').on(job.type, job.rank, job.runAt).where(QUEUED_INDEX.scheduled),
      index('queued_jobs_backlog')
        .on(job.workspaceId, job.type, IS_ASSIGNED, ...inOrder)
        .where(QUEUED_INDEX.backlog),
      index('queued_jobs_assigned')
        .on(job.workspaceId, job.agent, job.type, ...inOrder)
        .where(QUEUED_INDEX.assigned),
      index('queued_jobs_awaiting_retry')
        .on(job.workspaceId, job.type, ...inOrder)
        .where(QUEUED_INDEX.awaitingRetry),
      index('queued_jobs_by_incident')
        .on(job.workspaceId, job.incidentId, ...inOrder)
        .where(QUEUED_INDEX.byIncident),
      index('queued_jobs_by_workflow')
        .on(job.workspaceId, job.workflowId, ...inOrder)
        .where(QUEUED_INDEX.byWorkflow),
      index('queued_jobs_by_signature')
        .on(job.workspaceId, job.signature, ...inOrder)
        .where(QUEUED_INDEX.bySignature),
      index('queued_jobs_by_failure').on(job.workspaceId, job.signature, job.failedAt).where(QUEUED_INDEX.byFailure),
    ];
  },
);
