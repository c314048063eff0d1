import { integer, primaryKey, text } from 'drizzle-orm/pg-core';
import { instant, jobId, name, workqueue } from './columns.js';

/** The attempts that ended without completing their job. */
export const attempts = workqueue.table(
  'attempts',
  {
    jobId: jobId('job_id').notNull(),
    number: integer('number').notNull(),
    startedAt: instant('started_at').notNull(),
    endedAt: instant('ended_at').notNull(),
    outcome: text('outcome', { enum: ['failed', 'rescued', 'interrupted', 'postponed', 'aborted'] }).notNull(),
    workerAgent: name('worker_agent').notNull(),
    error: text('error'),
  },
  (row) => [primaryKey({ name: 'attempts_pkey', columns: [row.jobId, row.number] })],
);
