import { bigint, doublePrecision, integer, primaryKey } from 'drizzle-orm/pg-core';
import { instant, name, workqueue } from './columns.js';

/** The limits of each type that has any, as the latest worker to start has set them. */
export const typeLimits = workqueue.table('type_limits', {
  type: name('type').primaryKey(),
  maxRunning: integer('max_running'),
  maxRunningPerWorkspace: integer('max_running_per_workspace'),
  // At most this many starts in any such time.
  rateStarts: integer('rate_starts'),
  ratePerMs: doublePrecision('rate_per_ms'),
});

/** The recent starts of the types that have a rate limit, one row for each claim. */
export const limitedStarts = workqueue.table(
  'limited_starts',
  {
    type: name('type').notNull(),
    at: instant('at').notNull(),
    starts: integer('starts').notNull(),
    /** A running total that includes these, so that the starts of any stretch of time are the difference of two rows. */
    startsSoFar: bigint('starts_so_far', { mode: 'number' }).notNull(),
  },
  (row) => [primaryKey({ name: 'limited_starts_pkey', columns: [row.type, row.at] })],
);
