import { type SQL, sql } from 'drizzle-orm';
import { boolean, index } from 'drizzle-orm/pg-core';
import { indexMark, instant, name, stateColumns, workqueue } from './columns.js';

/** The predicate of each index. A statement picks an index by repeating its predicate. */
export const FINISHED_INDEX = {
  byType: indexMark('attempts', 1),
  byIncident: sql`incident_id IS NOT NULL AND ${indexMark('attempts', 2)}`,
  byWorkflow: sql`workflow_id IS NOT NULL AND ${indexMark('attempts', 3)}`,
  byAge: indexMark('attempts', 4),
} satisfies Record<string, SQL>;

/** Completed and cancelled jobs. */
export const finishedJobs = workqueue.table(
  'finished_jobs',
  {
    ...stateColumns(),
    finishedAt: instant('finished_at').notNull(),
    isCancelled: boolean('is_cancelled').notNull(),
    /** The caller's name for the cancel that ended it. */
    cancelId: name('cancel_id'),
    /** Whether its handler had postponed it when it was cancelled, which it is again if that is undone. */
    isPostponed: boolean('is_postponed').notNull().default(false),
    // The attempt that completed it. Earlier ones are in `attempts`, so a job that succeeds at once needs no row there.
    startedAt: instant('started_at'),
    workerAgent: name('worker_agent'),
  },
  (job) => {
    const inOrder = [job.finishedAt, job.id] as const;
    return [
      index('finished_jobs_by_type')
        .on(job.workspaceId, job.type, job.isCancelled, ...inOrder)
        .where(FINISHED_INDEX.byType),
      index('finished_jobs_by_incident')
        .on(job.workspaceId, job.incidentId, ...inOrder)
        .where(FINISHED_INDEX.byIncident),
      index('finished_jobs_by_workflow')
        .on(job.workspaceId, job.workflowId, ...inOrder)
        .where(FINISHED_INDEX.byWorkflow),
      index('finished_jobs_by_age').on(job.finishedAt).where(FINISHED_INDEX.byAge),
    ];
  },
);
