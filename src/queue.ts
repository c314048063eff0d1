// The entry `workqueue/queue`: everything but GraphQL and the page, for workers and producers.

export type { DrizzleTransaction } from './db/drizzle-transaction.js';
export { PermanentError, RetryLater } from './errors/handler-errors.js';
export type { Logger } from './errors/log.js';
export { OutcomeUnknownError } from './errors/outcome-unknown-error.js';
export { RetryRefusedError } from './errors/retry-refused-error.js';
export type { AnyPayloads, Job, JobState, JobType, StoredJob } from './model/job.js';
export type { JobPriority } from './model/priority.js';
export type { TypeOptions } from './model/settings.js';
export type { TypeStats } from './model/stats.js';
export type { ReadableQueue } from './read/reader.js';
export type { DeadJobFilter, JobFilter, ProcessingJobFilter, QueuedJobFilter } from './validation/filters.js';
export type { HostTransaction } from './validation/host-transaction.js';
export { InputError } from './validation/input.js';
export type { JobListing } from './validation/listing.js';
export type { NewJob, NewSchedule } from './validation/new-job.js';
export type { NewPause, PauseTarget } from './validation/pause.js';
export type { WorkQueueOptions } from './validation/queue-options.js';
export type { JobSelection } from './validation/selection.js';
export { type Changed, createWorkQueue, type EnqueueOptions, type WorkQueue } from './work-queue.js';
export type { JobContext, JobHandler, RunDueOptions, WorkerOptions } from './worker/options.js';
export type { Worker } from './worker/worker.js';
export type { Enqueued } from './write/enqueue.js';
export type { Correction } from './write/recount.js';
export type { RetryRequest } from './write/retry.js';
