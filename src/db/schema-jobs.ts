import { type SQL, sql } from 'drizzle-orm';
import {
  bigint,
  boolean,
  check,
  doublePrecision,
  index,
  integer,
  jsonb,
  primaryKey,
  smallint,
  text,
  uniqueIndex,
} from 'drizzle-orm/pg-core';
import { JOB_STATES } from '../model/job.js';
import { amount, instant, name, owner, workqueue } from './columns.js';
import { INDEXED, IS_ASSIGNED, UNIQUE_WHILE_OUTSTANDING } from './indexed.js';

// drizzle-kit writes the migrations from the `schema-*` files. The triggers are in `drizzle/` alone.

export const jobState = workqueue.enum('job_state', JOB_STATES);

const work = () => ({
  ...owner(),
  /** Empty when any worker may take the job, so that a claim finds both kinds by equality. */
  agent: name('agent').notNull(),
  priority: smallint('priority').notNull(),
  maxAttempts: integer('max_attempts').notNull(),
  description: text('description'),
  incidentId: name('incident_id'),
  workflowId: name('workflow_id'),
  payload: jsonb('payload').notNull(),
});

export const jobs = workqueue.table(
  'jobs',
  {
    id: bigint('id', { mode: 'bigint' }).primaryKey().generatedByDefaultAsIdentity(),
    runAt: instant('run_at').notNull(),
    enqueuedAt: instant('enqueued_at').notNull(),
    state: jobState('state').notNull().default('queued'),
    attempts: amount('attempts'),
    /** Attempts that failed. An interrupted one is not among them. */
    failures: amount('failures'),
    ...work(),
    uniqueKey: name('unique_key'),
    workerId: name('worker_id'),
    startedAt: instant('started_at'),
    /** The end of the first lease. From then on the claim lasts while its worker's row names it. */
    leaseEndsAt: instant('lease_ends_at'),
    finishedAt: instant('finished_at'),
    lastError: text('last_error'),
    signature: name('signature'),
    pattern: text('pattern'),
    retryJobId: bigint('retry_job_id', { mode: 'bigint' }),
    retriedBy: text('retried_by'),
    retriedAt: instant('retried_at'),
  },
  (job) => {
    const due = [job.priority, job.runAt, job.id] as const;
    const died = [job.finishedAt, job.id] as const;
    const possible: SQL = sql`priority IN (10, 20, 30, 40)
      AND failures BETWEEN 0 AND attempts AND attempts <= max_attempts
      AND (failures > 0) = (last_error IS NOT NULL)
      AND num_nonnulls(worker_id, started_at, lease_ends_at) = CASE state WHEN 'processing' THEN 3 ELSE 0 END
      AND (finished_at IS NULL) = (state <= 'processing')
      AND (signature IS NOT NULL) = (state = 'dead')
      AND num_nonnulls(retry_job_id, retried_by, retried_at) IN (0, CASE state WHEN 'dead' THEN 3 ELSE 0 END)`;
    return [
      check('jobs_possible', possible),
      index('jobs_claim')
        .on(job.type, job.agent, ...due)
        .where(INDEXED.claim),
      index('jobs_backlog')
        .on(job.workspaceId, job.type, IS_ASSIGNED, ...due)
        .where(INDEXED.backlog),
      index('jobs_assigned')
        .on(job.workspaceId, job.agent, job.type, ...due)
        .where(INDEXED.assigned),
      index('jobs_awaiting_retry')
        .on(job.workspaceId, job.type, ...due)
        .where(INDEXED.awaitingRetry),
      index('jobs_queued_by_incident')
        .on(job.workspaceId, job.incidentId, ...due)
        .where(INDEXED.queuedByIncident),
      index('jobs_queued_by_workflow')
        .on(job.workspaceId, job.workflowId, ...due)
        .where(INDEXED.queuedByWorkflow),
      uniqueIndex('jobs_unique_key').on(job.workspaceId, job.type, job.uniqueKey).where(UNIQUE_WHILE_OUTSTANDING),
      index('jobs_processing').on(job.workspaceId, job.startedAt, job.id).where(INDEXED.processing),
      index('jobs_dead')
        .on(job.workspaceId, ...died)
        .where(INDEXED.dead),
      index('jobs_dead_by_type')
        .on(job.workspaceId, job.type, ...died)
        .where(INDEXED.deadByType),
      index('jobs_dead_by_signature')
        .on(job.workspaceId, job.signature, ...died)
        .where(INDEXED.deadBySignature),
      index('jobs_dead_by_incident')
        .on(job.workspaceId, job.incidentId, ...died)
        .where(INDEXED.deadByIncident),
      index('jobs_dead_by_workflow')
        .on(job.workspaceId, job.workflowId, ...died)
        .where(INDEXED.deadByWorkflow),
      index('jobs_retried')
        .on(job.workspaceId, ...died)
        .where(INDEXED.retried),
      index('jobs_finished').on(job.finishedAt).where(INDEXED.finished),
    ];
  },
);

export const workers = workqueue.table('workers', {
  id: name('id').primaryKey(),
  agent: name('agent').notNull(),
  /** Null when the worker is shared. */
  workspaceId: name('workspace_id'),
  types: text('types').array().notNull(),
  concurrency: integer('concurrency').array().notNull(),
  capacity: integer('capacity').notNull(),
  draining: boolean('draining').notNull(),
  /** The jobs whose claims its last heartbeat named. */
  held: bigint('held', { mode: 'bigint' }).array().notNull(),
  startedAt: instant('started_at').notNull(),
  lastSeenAt: instant('last_seen_at').notNull(),
  leaseEndsAt: instant('lease_ends_at').notNull(),
});

export const schedules = workqueue.table(
  'schedules',
  {
    key: name('key').notNull(),
    ...work(),
    everyMs: doublePrecision('every_ms').notNull(),
    nextRunAt: instant('next_run_at').notNull(),
  },
  (row) => [primaryKey({ columns: [row.workspaceId, row.key] }), index('schedules_due').on(row.nextRunAt)],
);

/** Dead jobs that `onJobDead` has yet to hear of. */
export const deathNotices = workqueue.table(
  'death_notices',
  {
    jobId: bigint('job_id', { mode: 'bigint' }).primaryKey(),
    dueAt: instant('due_at').notNull(),
    tries: amount('tries'),
  },
  (row) => [index('death_notices_due').on(row.dueAt)],
);
