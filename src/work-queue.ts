import * as v from 'valibot';
import type { DrizzleExecutor, PostgresTransaction } from './db/connection.js';
import { Database } from './db/database.js';
import { Log } from './errors/log.js';
import type { AnyPayloads, StoredJob } from './model/job.js';
import { cleanJobId } from './model/job-id.js';
import type { JobPriority } from './model/priority.js';
import type { Settings } from './model/settings.js';
import type { TypeStats } from './model/stats.js';
import { jobsWithPayloads } from './read/jobs.js';
import { listJobs } from './read/list-jobs.js';
import { countQueuedJobs } from './read/queued-jobs.js';
import { READER, type ReadableQueue, Reader } from './read/reader.js';
import { batchReads, type Scope } from './read/scope.js';
import { stats } from './read/type-figures.js';
import { DepthGauges } from './telemetry/metrics.js';
import { type QueuedJobFilter, queuedJobFilter } from './validation/filters.js';
import { type HostTransaction, hostTransaction } from './validation/host-transaction.js';
import { callback, name, object, parse } from './validation/input.js';
import { jobId } from './validation/job-values.js';
import { type JobListing, parseListing } from './validation/listing.js';
import { type NewJob, type NewSchedule, newJob, newJobs, newSchedule } from './validation/new-job.js';
import { type NewPause, newPause, type PauseTarget, pauseTarget } from './validation/pause.js';
import { type WorkQueueOptions, workQueueOptions } from './validation/queue-options.js';
import {
  cancelSelection,
  type JobSelection,
  jobIds,
  resumeSelection,
  selectionWithPriority,
} from './validation/selection.js';
import { type RunDueOptions, runDueOptions, type WorkerOptions, workerOptions } from './worker/options.js';
import { runDue } from './worker/run-due.js';
import { Supervisor } from './worker/supervisor.js';
import type { Worker } from './worker/worker.js';
import { abort } from './write/abort.js';
import { cancel, demote, promote, resume } from './write/bulk-actions.js';
import { deleteWorkspace } from './write/delete-workspace.js';
import { type Enqueued, enqueue } from './write/enqueue.js';
import { pause, unpause } from './write/pauses.js';
import { type Correction, recount } from './write/recount.js';
import { type RetryRequest, retry, retryInHostTransaction } from './write/retry.js';
import { schedule, unschedule } from './write/schedules.js';
import { closeWriteContext, createWriteContext } from './write/write-context.js';

export interface EnqueueOptions {
  /** The host's Drizzle or `postgres` transaction. The jobs commit or roll back with it. */
  tx?: HostTransaction | undefined;
}

export interface Changed {
  changed: number;
}

export interface WorkQueue<Payloads = AnyPayloads> extends ReadableQueue {
  /** Creates or upgrades the tables. Any number of processes may call it at once. */
  migrate(): Promise<void>;
  enqueue(job: NewJob<Payloads>, options?: EnqueueOptions): Promise<Enqueued>;
  /** Adds all of the jobs or none, and gives their results in the same order. */
  enqueueMany(jobs: readonly NewJob<Payloads>[], options?: EnqueueOptions): Promise<Enqueued[]>;
  /** Enqueues one job now and one per interval, or one at each time that `cron` matches. Calling it again with the same key updates the schedule. */
  schedule(schedule: NewSchedule<Payloads>): Promise<void>;
  /** Ends a schedule. A job that it has enqueued already stays. */
  unschedule(schedule: { workspaceId: string; key: string }): Promise<Changed>;
  startWorker(options: WorkerOptions<Payloads>): Promise<Worker>;
  /** Moves queued jobs up one priority, or up `to` a named one. */
  promote(selection: JobSelection & { to?: JobPriority | undefined }): Promise<Changed>;
  /** Moves queued jobs down one priority, or down `to` a named one. */
  demote(selection: JobSelection & { to?: JobPriority | undefined }): Promise<Changed>;
  /** Cancels queued jobs. `cancelId` is a name for this cancel, with which `resume` can undo it exactly. */
  cancel(selection: JobSelection & { cancelId?: string | undefined }): Promise<Changed>;
  /** Makes scheduled and backing-off jobs due now and, by id only, queues cancelled ones again. With `cancelId`, it only undoes that cancel. */
  resume(selection: JobSelection & { cancelId?: string | undefined }): Promise<Changed>;
  /** Ends running jobs: each one's signal is aborted, and it is cancelled once its handler has settled. */
  abort(request: { workspaceId: string; jobIds: readonly string[] }): Promise<Changed>;
  /** Once this resolves, no matching job is claimed. Running jobs finish, and enqueues are accepted. */
  pause(pause: NewPause<Payloads>): Promise<void>;
  /** Lifts the pause that was made with this very workspace and type, and no other. */
  unpause(target: PauseTarget<Payloads>): Promise<Changed>;
  /** The number of queued jobs that match. */
  count(request: { workspaceId: string; filter?: QueuedJobFilter }): Promise<number>;
  /** Makes a new job from a dead one, once `confirm` agrees. Asking again gives the same new job. */
  retry(request: RetryRequest<Payloads>): Promise<{ jobId: string }>;
  /** The same in the host's transaction, which `confirm` is then given. */
  retry<Transaction extends HostTransaction>(
    request: RetryRequest<Payloads, NoInfer<Transaction>>,
    options: { tx: Transaction },
  ): Promise<{ jobId: string }>;
  /** The job with its payload, or null if this workspace has none with that id. */
  getJob(request: { workspaceId: string; jobId: string }): Promise<StoredJob<Payloads> | null>;
  /** A workspace's jobs in one state, as `getJob` gives them, in the order of that state's list. */
  listJobs(listing: JobListing): AsyncIterable<StoredJob<Payloads>>;
  /** For tests: runs the due jobs one at a time until none is left, and gives them as they are then. */
  runDue(options: RunDueOptions<Payloads>): Promise<StoredJob<Payloads>[]>;
  /** Removes a workspace's jobs, schedules, pauses and counts, and gives the number of its jobs. Running ones are aborted. */
  deleteWorkspace(request: { workspaceId: string }): Promise<Changed>;
  /** The figures of every workspace and type that has outstanding or dead work, for alerts and autoscaling. */
  stats(): Promise<TypeStats[]>;
  /** Counts every job again and mends the counts that are wrong, as after a restore. Workers may go on meanwhile. */
  recount(): Promise<{ corrections: Correction[] }>;
  /** Stops this queue's workers and closes the connections that it opened. */
  close(): Promise<void>;
}

const SCHEMAS = {
  inTransaction: v.optional(object({ tx: v.optional(hostTransaction<PostgresTransaction | DrizzleExecutor>()) }), {}),
  unschedule: object({ workspaceId: name, key: name }),
  workspace: object({ workspaceId: name }),
  abort: object({ workspaceId: name, jobIds }),
  count: object({ workspaceId: name, filter: v.optional(queuedJobFilter, {}) }),
  retry: object({
    workspaceId: name,
    jobId,
    requestedBy: name,
    confirm: callback<RetryRequest<AnyPayloads, unknown>['confirm']>(),
  }),
  getJob: object({ workspaceId: name, jobId: v.string('must be a string') }),
};

/** Opens no connection until it is first used. `Payloads` types each job type's payload from `enqueue` to its handler. */
export function createWorkQueue<Payloads extends object = AnyPayloads>(
  options: WorkQueueOptions<NoInfer<Payloads>>,
): WorkQueue<Payloads> {
  const { database, prepare, logger, types, retentionMs, deadRetentionMs, redact, onJobDead } = parse(
    'createWorkQueue',
    workQueueOptions,
    options,
  );
  const settings: Settings = { types, retentionMs, deadRetentionMs, redact, onJobDead, log: new Log(logger, redact) };
  const db = new Database(database, prepare);
  const context = createWriteContext(db, settings);
  const supervisor = new Supervisor(context);
  const reader = new Reader(db.reads, settings);
  const scopeOf = (workspaceId: string): Scope => ({
    read: batchReads((reads) => reader.run(workspaceId, reads)),
    settings,
    workspaceId,
  });
  // No workspace can have the empty name, so this takes no workspace's turn.
  const readStats = (): Promise<TypeStats[]> => stats(scopeOf('').read);
  const gauges = new DepthGauges(readStats, types.keys(), db.identity);
  let closed: Promise<void> | undefined;

  const queue: WorkQueue = {
    [READER]: reader,
    migrate: () => db.migrate(),
    async enqueue(job, options) {
      const { tx } = parse('enqueue', SCHEMAS.inTransaction, options);
      return (await enqueue(context, [parse('enqueue', newJob, job)], tx && db.connectionOfHost(tx)))[0] as Enqueued;
    },
    async enqueueMany(jobs, options) {
      const { tx } = parse('enqueueMany', SCHEMAS.inTransaction, options);
      return enqueue(
        context,
        parse('enqueueMany', object({ jobs: newJobs() }), { jobs }).jobs,
        tx && db.connectionOfHost(tx),
      );
    },
    schedule: async (given) => schedule(context, parse('schedule', newSchedule, given)),
    async unschedule(given) {
      const { workspaceId, key } = parse('unschedule', SCHEMAS.unschedule, given);
      return { changed: await unschedule(context, workspaceId, key) };
    },
    startWorker: async (given) => supervisor.start(parse('startWorker', workerOptions, given)),
    promote: async (given) => ({ changed: await promote(context, parse('promote', selectionWithPriority, given)) }),
    demote: async (given) => ({ changed: await demote(context, parse('demote', selectionWithPriority, given)) }),
    cancel: async (given) => ({ changed: await cancel(context, parse('cancel', cancelSelection, given)) }),
    resume: async (given) => ({ changed: await resume(context, parse('resume', resumeSelection, given)) }),
    abort: async (given) => ({ changed: await abort(context, parse('abort', SCHEMAS.abort, given)) }),
    pause: async (given) => pause(context, parse('pause', newPause, given)),
    unpause: async (given) => ({ changed: await unpause(context, parse('unpause', pauseTarget, given)) }),
    async count(given) {
      const { workspaceId, filter } = parse('count', SCHEMAS.count, given);
      return countQueuedJobs(scopeOf(workspaceId), filter);
    },
    async retry(given: unknown, options?: unknown) {
      const request = parse('retry', SCHEMAS.retry, given);
      const { tx } = parse('retry', SCHEMAS.inTransaction, options);
      return {
        jobId: await (tx
          ? retryInHostTransaction(context, db.connectionOfHost(tx), tx, request)
          : retry(context, request)),
      };
    },
    listJobs(given) {
      const { workspaceId, state, filter } = parseListing('listJobs', given);
      return listJobs(scopeOf(workspaceId), state, filter);
    },
    async runDue(given) {
      const ran = await runDue(context, parse('runDue', runDueOptions, given));
      const found = new Map<string, StoredJob>();
      for (const [workspaceId, own] of Map.groupBy(ran, (job) => job.workspaceId)) {
        for (const job of await jobsWithPayloads(
          scopeOf(workspaceId),
          own.map(({ jobId }) => jobId),
        ))
          found.set(job.jobId, job);
      }
      return ran.flatMap(({ jobId }) => found.get(jobId) ?? []);
    },
    async deleteWorkspace(given) {
      return {
        changed: await deleteWorkspace(context, parse('deleteWorkspace', SCHEMAS.workspace, given).workspaceId),
      };
    },
    async getJob(given) {
      const { workspaceId, jobId } = parse('getJob', SCHEMAS.getJob, given);
      const id = cleanJobId(jobId);
      return id === null ? null : ((await jobsWithPayloads(scopeOf(workspaceId), [id]))[0] ?? null);
    },
    stats: readStats,
    recount: async () => ({ corrections: await recount(db) }),
    close() {
      gauges.close();
      closed ??= supervisor.close().then(() => closeWriteContext(context));
      return closed;
    },
  };
  // Payload types are checked at compile time only. At run time any JSON is accepted.
  return queue as unknown as WorkQueue<Payloads>;
}
