import { index } from 'drizzle-orm/pg-core';
import { counter, instant, jobId, workqueue } from './columns.js';

/** The dead jobs that `onJobDead` has yet to hear of. */
export const deadJobOutbox = workqueue.table(
  'dead_job_outbox',
  { jobId: jobId('job_id').primaryKey(), dueAt: instant('due_at').notNull(), tries: counter('tries') },
  (row) => [index('dead_job_outbox_due').on(row.dueAt)],
);
