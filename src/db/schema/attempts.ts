import { type SQL, sql } from 'drizzle-orm';
import { index, integer, primaryKey, text } from 'drizzle-orm/pg-core';
import { instant, jobId, name, workqueue, workspaceAndType } from './columns.js';

/** The attempts that say how a type's work is going. One that was cut short from outside says nothing. */
export const IS_TELLING: SQL = sql`outcome IN ('failed', 'rescued', 'postponed')`;

/** The attempts that ended without completing their job. */
export const attempts = workqueue.table(
  'attempts',
  {
    jobId: jobId('job_id').notNull(),
    number: integer('number').notNull(),
    ...workspaceAndType(),
    startedAt: instant('started_at').notNull(),
    endedAt: instant('ended_at').notNull(),
    outcome: text('outcome', { enum: ['failed', 'rescued', 'interrupted', 'postponed', 'aborted'] }).notNull(),
    workerAgent: name('worker_agent').notNull(),
    error: text('error'),
  },
  (row) => [
    primaryKey({ name: 'attempts_pkey', columns: [row.jobId, row.number] }),
    index('attempts_latest').on(row.workspaceId, row.type, row.endedAt, row.jobId).where(IS_TELLING),
  ],
);
