import { setTimeout as sleep } from 'node:timers/promises';
import { type JobHandler, PermanentError, RetryLater, type WorkerOptions } from '../index.js';

/** What a sample job pretends to do. */
export interface Task {
  /** How long each attempt takes. */
  ms: number;
  /** What goes wrong on every attempt. */
  fault?: keyof typeof FAULTS;
  /** The chance that an attempt times out. */
  flakiness?: number;
  /** The chance that the provider answers 429, and the job is postponed. */
  throttling?: number;
}

export type Payloads = Record<
  | 'investigation'
  | 'follow-up'
  | 'runbook'
  | 'postmortem'
  | 'classification'
  | 'connector-poll'
  | 'import'
  | 'notification',
  Task
>;

const requestId = (): string => `req_${crypto.randomUUID().replaceAll('-', '').slice(0, 16)}`;
const between = (low: number, high: number): number => low + Math.floor(Math.random() * (high - low));

const FAULTS = {
  modelOverloaded: (): Error =>
    new Error(`The model service responded with HTTP 529: overloaded (request ${requestId()})`),
  metricsDown: (): Error =>
    new TypeError('fetch failed', {
      cause: new Error(`connect ECONNREFUSED 10.0.${between(1, 9)}.${between(2, 250)}:9090`),
    }),
  // The token shows that secrets are removed before an error is stored.
  chatRefused: (): Error =>
    new PermanentError(
      `POST https://chat.example.com/api/messages returned 401 Unauthorized (Authorization: Bearer ${requestId()})`,
    ),
  pagerDown: (): Error => new Error(`The paging provider responded with HTTP 503 after ${between(80, 400)} ms`),
  stepMissing: (): Error => new PermanentError(`Runbook step ${between(2, 9)} names a service that no longer exists`),
  slowQuery: (): Error => new Error(`The log search timed out after ${between(29_000, 31_000)} ms`),
};

const STEPS = 5;

const pretend: JobHandler<Payloads> = async ({ payload }, { signal, progress }) => {
  for (let done = 0; done < STEPS; done += 1) {
    progress(`${done} of ${STEPS} steps done`);
    await sleep(payload.ms / STEPS, undefined, { signal });
  }
  if (payload.fault) throw FAULTS[payload.fault]();
  if (Math.random() < (payload.throttling ?? 0)) throw new RetryLater(30_000);
  if (Math.random() < (payload.flakiness ?? 0)) throw FAULTS.slowQuery();
};

export const WORKERS: WorkerOptions<Payloads>[] = [
  {
    agent: 'cloud',
    // Progress is shown with each heartbeat, of which there are four in a lease.
    leaseMs: 8000,
    handlers: {
      investigation: pretend,
      'follow-up': pretend,
      postmortem: pretend,
      classification: pretend,
      'connector-poll': pretend,
      import: pretend,
      notification: pretend,
    },
    concurrency: { investigation: 3, 'follow-up': 2, classification: 2, import: 4 },
  },
  { agent: 'datacenter-1', workspaceId: 'storefront', handlers: { runbook: pretend }, concurrency: { runbook: 2 } },
];
