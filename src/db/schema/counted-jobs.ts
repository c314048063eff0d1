import { type SQL, sql } from 'drizzle-orm';
import { columnsOf } from '../rows.js';
import type { STATE_COUNTERS } from './counts.js';
import { deadJobs } from './dead-jobs.js';
import { finishedJobs } from './finished-jobs.js';
import { queuedJobs } from './queued-jobs.js';

export const COUNTED_TABLES = [queuedJobs, deadJobs, finishedJobs] as const;

export type CountedTable = (typeof COUNTED_TABLES)[number];

/** When a row of a table, under this alias, counts for each counter. The triggers and the recount both go by this. */
export function countedIn(table: CountedTable, alias: string): Partial<Record<(typeof STATE_COUNTERS)[number], SQL>> {
  if (table === queuedJobs) {
    const job = columnsOf(queuedJobs, alias);
    return {
      queued: sql`true`,
      awaitingRetry: sql`${job.failures} > 0`,
      scheduled: sql`NOT ${job.isReady}`,
      postponed: sql`${job.isPostponed} AND NOT ${job.isReady}`,
    };
  }
  if (table === deadJobs) return { dead: sql`true`, unretried: sql`${columnsOf(deadJobs, alias).retryJobId} IS NULL` };
  const { isCancelled } = columnsOf(finishedJobs, alias);
  return { completed: sql`NOT ${isCancelled}`, cancelled: isCancelled };
}
