import type { JobPriority } from './priority.js';

export type JobState = 'queued' | 'processing' | 'completed' | 'cancelled' | 'dead';

/** The payloads of a queue that declares none: any type, any payload. */
export type AnyPayloads = Record<string, unknown>;

export type JobType<Payloads> = keyof Payloads & string;

/** What every view of a job has. */
export interface JobFacts {
  jobId: string;
  workspaceId: string;
  type: string;
  description: string | null;
  incidentId: string | null;
  workflowId: string | null;
  /** The agent that it is assigned to. Null when any worker may take it. */
  agent: string | null;
  priority: JobPriority;
  /** How many times a worker has started it. In a handler, this attempt is included. */
  attempts: number;
  maxAttempts: number;
  enqueuedAt: Date;
  /** When it became, or will become, due. */
  runAt: Date;
}

/** A job as its handler sees it. Checking `type` narrows `payload`. */
export type Job<Payloads = AnyPayloads, Type extends JobType<Payloads> = JobType<Payloads>> = {
  [Each in Type]: JobFacts & { type: Each; payload: Payloads[Each]; uniqueKey: string | null };
}[Type];

/** A job in any state, as `getJob`, `onJobDead` and `confirm` see it. */
export type StoredJob<Payloads = AnyPayloads> = Job<Payloads> & { state: JobState; lastError: string | null };

/** How many of a job's attempts are kept, the newest ones, beside the one that completed it. */
export const KEPT_ATTEMPTS: number = 25;

/** A worker's hold on a job for one attempt. An outcome is recorded only with the token that the job has now. */
export interface Claim {
  jobId: string;
  token: string;
}
