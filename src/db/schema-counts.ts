import { sql } from 'drizzle-orm';
import { index, integer, primaryKey, smallint } from 'drizzle-orm/pg-core';
import { amount, instant, name, owner, workqueue } from './columns.js';

// Triggers append to `count_changes` and `due_changes`; folding moves those rows into the rest.

const backlog = () => ({
  ...owner(),
  priority: smallint('priority').notNull(),
  queued: amount('queued'),
  awaitingRetry: amount('awaiting_retry'),
});

const standing = () => ({
  ...backlog(),
  /** Queued jobs that were not due when they were queued. */
  deferred: amount('deferred'),
  processing: amount('processing'),
  dead: amount('dead'),
  unretried: amount('unretried'),
});

const events = () => ({
  enqueued: amount('enqueued'),
  completed: amount('completed'),
  failedAttempts: amount('failed_attempts'),
  died: amount('died'),
});

export const countChanges = workqueue.table(
  'count_changes',
  {
    at: instant('at').notNull(),
    ...standing(),
    agent: name('agent').notNull(),
    ...events(),
    /** The histogram bucket of each started job's wait. */
    waits: smallint('waits').array(),
  },
  (row) => [index('count_changes_workspace').on(row.workspaceId)],
);

export const countTotals = workqueue.table(
  'count_totals',
  { ...standing(), assigned: integer('assigned').notNull() },
  (row) => [
    primaryKey({ name: 'count_totals_pkey', columns: [row.workspaceId, row.type, row.assigned, row.priority] }),
  ],
);

/** Apart from `count_totals`, so that a summary costs the same with 200 agents as with none. */
export const agentTotals = workqueue.table('agent_totals', { ...backlog(), agent: name('agent').notNull() }, (row) => [
  primaryKey({ name: 'agent_totals_pkey', columns: [row.workspaceId, row.agent, row.type, row.priority] }),
]);

const perMinute = () => ({ ...owner(), minute: instant('minute').notNull() });

export const activityTotals = workqueue.table('activity_totals', { ...perMinute(), ...events() }, (row) => [
  primaryKey({ name: 'activity_totals_pkey', columns: [row.workspaceId, row.minute, row.type] }),
]);

export const waitTotals = workqueue.table(
  'wait_totals',
  { ...perMinute(), bucket: smallint('bucket').notNull(), jobs: amount('jobs') },
  (row) => [primaryKey({ name: 'wait_totals_pkey', columns: [row.workspaceId, row.minute, row.type, row.bucket] })],
);

/** How the number of queued jobs moved, in slices of five seconds. */
export const trendTotals = workqueue.table(
  'trend_totals',
  { ...owner(), slice: instant('slice').notNull(), firstAt: instant('first_at').notNull(), queued: amount('queued') },
  (row) => [primaryKey({ name: 'trend_totals_pkey', columns: [row.workspaceId, row.slice, row.type] })],
);

/** Deferred jobs by the minute in which they fall due, since time passing fires no trigger. */
export const dueChanges = workqueue.table('due_changes', { ...perMinute(), jobs: amount('jobs') }, (row) => [
  index('due_changes_workspace').on(row.workspaceId, row.minute),
]);

export const dueTotals = workqueue.table('due_totals', { ...perMinute(), jobs: amount('jobs') }, (row) => [
  primaryKey({ name: 'due_totals_pkey', columns: [row.workspaceId, row.minute, row.type] }),
  index('due_totals_emptied').on(row.jobs).where(sql`jobs = 0`),
]);
