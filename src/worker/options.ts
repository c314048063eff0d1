import * as v from 'valibot';
import type { AnyPayloads, Job, JobType } from '../model/job.js';
import { LIMITS } from '../model/limits.js';
import { boolean, byType, callback, duration, integer, name, object, type Schema } from '../validation/input.js';

export interface JobContext {
  /** Aborted when the attempt times out, the host aborts the job, its claim is lost, or the worker's grace runs out. */
  signal: AbortSignal;
  /** Says what the job is doing. The last line is shown from the next heartbeat on, with secrets removed. */
  progress(line: string): void;
}

export type JobHandler<Payloads = AnyPayloads, Type extends JobType<Payloads> = JobType<Payloads>> = (
  job: Job<Payloads, Type>,
  context: JobContext,
) => unknown;

export interface WorkerOptions<Payloads = AnyPayloads> {
  handlers: { [Type in JobType<Payloads>]?: JobHandler<Payloads, Type> };
  /** How many jobs of a type run at once. 1 unless set. */
  concurrency?: { [Type in JobType<Payloads>]?: number } | undefined;
  /** A cap over all types. */
  capacity?: number | undefined;
  /** The name that jobs are assigned to. "default" unless set. */
  agent?: string | undefined;
  /** Dedicates the worker to one workspace. */
  workspaceId?: string | undefined;
  /** How long its claims outlast its last heartbeat. 30 seconds unless set. */
  leaseMs?: number | undefined;
}

export interface RunDueOptions<Payloads = AnyPayloads>
  extends Pick<WorkerOptions<Payloads>, 'handlers' | 'agent' | 'workspaceId'> {
  /** Also runs the jobs that wait for a later time, in the order of their times, as if that had come. */
  includeScheduled?: boolean | undefined;
}

export interface RunDueSettings extends Pick<WorkerSettings, 'handlers' | 'agent' | 'workspaceId'> {
  includeScheduled: boolean;
}

export interface WorkerSettings {
  handlers: Map<string, JobHandler>;
  concurrency: Map<string, number>;
  capacity?: number | undefined;
  agent: string;
  workspaceId?: string | undefined;
  leaseMs: number;
}

const whatToTake = {
  handlers: v.pipe(
    byType(callback<JobHandler>()),
    v.check((handlers) => handlers.size > 0, 'must have a handler for at least one type'),
  ),
  agent: v.optional(name, 'default'),
  workspaceId: v.optional(name),
};

export const runDueOptions: Schema<RunDueSettings> = object({
  ...whatToTake,
  includeScheduled: v.optional(boolean, false),
});

export const workerOptions: Schema<WorkerSettings> = v.pipe(
  object({
    ...whatToTake,
    concurrency: v.optional(byType(integer(1, LIMITS.concurrency)), {}),
    capacity: v.optional(integer(1, LIMITS.concurrency)),
    leaseMs: v.optional(duration(1000), 30_000),
  }),
  v.rawTransform(({ dataset: { value }, addIssue }) => {
    const stray = value.concurrency.keys().find((type) => !value.handlers.has(type));
    if (stray !== undefined) addIssue({ message: `sets "concurrency" for the type "${stray}", which has no handler` });
    return value;
  }),
);

export const stopOptions: Schema<{ graceMs: number }> = v.optional(
  object({ graceMs: v.optional(duration(0), 25_000) }),
  {},
);
