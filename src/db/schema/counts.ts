import { sql } from 'drizzle-orm';
import { boolean, index, integer, primaryKey, smallint } from 'drizzle-orm/pg-core';
import { counter, instant, jobId, name, workqueue, workspaceAndType } from './columns.js';

// Triggers append to the `…_changes` tables, so no writer waits for another. The rollup moves those rows into the rest.

const backlogCounters = () => ({ queued: counter('queued'), awaitingRetry: counter('awaiting_retry') });

/** How many jobs are in each state. */
const stateCounters = () => ({
  ...backlogCounters(),
  /** The queued jobs that are not ready. */
  scheduled: counter('scheduled'),
  dead: counter('dead'),
  unretried: counter('unretried'),
  completed: counter('completed'),
  cancelled: counter('cancelled'),
  /** The part of `scheduled` that their handlers have postponed. */
  postponed: counter('postponed'),
});

/** How often each thing has happened. */
const eventCounters = () => ({
  enqueues: counter('enqueues'),
  completions: counter('completions'),
  failedAttempts: counter('failed_attempts'),
  deaths: counter('deaths'),
});

/**
 * Where a lane's jobs start: none is queued with an earlier `run_at`, and none is processing with a lower id. Null when
 * there is none. A read begins there, and so passes over the index entries that an old snapshot keeps of jobs that have left.
 */
const laneStarts = () => ({ firstRunAt: instant('first_run_at'), firstProcessingId: jobId('first_processing_id') });

function namesOf<Counters extends object>(counters: Counters): (keyof Counters)[] {
  return Object.keys(counters) as (keyof Counters)[];
}

export const BACKLOG_COUNTERS = namesOf(backlogCounters());
export const STATE_COUNTERS = namesOf(stateCounters());
export const LANE_STARTS = namesOf(laneStarts());
export const EVENT_COUNTERS = namesOf(eventCounters());

const rank = () => smallint('rank').notNull();
const perMinute = () => ({ ...workspaceAndType(), minute: instant('minute').notNull() });

export const jobCountChanges = workqueue.table(
  'job_count_changes',
  {
    at: instant('at').notNull(),
    ...workspaceAndType(),
    agent: name('agent').notNull(),
    rank: rank(),
    ...stateCounters(),
    ...eventCounters(),
    /** The histogram bucket of each started job's wait. */
    waits: smallint('waits').array(),
    ...laneStarts(),
  },
  (row) => [index('job_count_changes_by_workspace').on(row.workspaceId)],
);

export const jobCounts = workqueue.table(
  'job_counts',
  {
    ...workspaceAndType(),
    assigned: integer('assigned').notNull(),
    rank: rank(),
    ...stateCounters(),
    ...laneStarts(),
    /** True if the starts are the first jobs' own keys, until the lane next changes. Otherwise they may lag. */
    isStartExact: boolean('is_start_exact'),
  },
  (row) => [primaryKey({ name: 'job_counts_pkey', columns: [row.workspaceId, row.type, row.assigned, row.rank] })],
);

/** Apart from `job_counts`, so that a summary costs the same with 200 agents as with none. */
export const agentCounts = workqueue.table(
  'agent_counts',
  { ...workspaceAndType(), agent: name('agent').notNull(), rank: rank(), ...backlogCounters() },
  (row) => [primaryKey({ name: 'agent_counts_pkey', columns: [row.workspaceId, row.agent, row.type, row.rank] })],
);

export const activityCounts = workqueue.table('activity_counts', { ...perMinute(), ...eventCounters() }, (row) => [
  primaryKey({ name: 'activity_counts_pkey', columns: [row.workspaceId, row.minute, row.type] }),
]);

export const waitCounts = workqueue.table(
  'wait_counts',
  { ...perMinute(), bucket: smallint('bucket').notNull(), jobs: counter('jobs') },
  (row) => [primaryKey({ name: 'wait_counts_pkey', columns: [row.workspaceId, row.minute, row.type, row.bucket] })],
);

/** How the number of queued jobs moved, in slices of a few seconds. */
export const trendCounts = workqueue.table(
  'trend_counts',
  {
    ...workspaceAndType(),
    slice: instant('slice').notNull(),
    firstAt: instant('first_at').notNull(),
    queued: counter('queued'),
  },
  (row) => [primaryKey({ name: 'trend_counts_pkey', columns: [row.workspaceId, row.type, row.slice] })],
);

/** The queued jobs that are not ready, by the minute in which they fall due, since time passing fires no trigger. */
export const dueCountChanges = workqueue.table(
  'due_count_changes',
  { ...perMinute(), jobs: counter('jobs') },
  (row) => [index('due_count_changes_by_type').on(row.workspaceId, row.type, row.minute)],
);

export const dueCounts = workqueue.table('due_counts', { ...perMinute(), jobs: counter('jobs') }, (row) => [
  primaryKey({ name: 'due_counts_pkey', columns: [row.workspaceId, row.type, row.minute] }),
  index('due_counts_emptied').on(row.jobs).where(sql`jobs = 0`),
]);
