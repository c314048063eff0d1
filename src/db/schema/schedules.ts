import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { doublePrecision, index, jsonb, primaryKey, text } from 'drizzle-orm/pg-core';
import { instant, name, workColumns, workqueue } from './columns.js';

export const schedules = workqueue.table(
  'schedules',
  {
    key: name('key').notNull(),
    ...workColumns(),
    description: text('description'),
    payload: jsonb('payload').notNull(),
    // Either an interval, or a cron expression with its time zone.
    everyMs: doublePrecision('every_ms'),
    cron: text('cron'),
    timeZone: text('time_zone'),
    nextRunAt: instant('next_run_at').notNull(),
  },
  (row) => [primaryKey({ columns: [row.workspaceId, row.key] }), index('schedules_due').on(row.nextRunAt)],
);

/** The unique key that a schedule's jobs have. */
export function uniqueKeyOfSchedule(key: SQLWrapper): SQL {
  return sql`'schedule:' || ${key}`;
}
