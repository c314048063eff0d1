import { randomUUID } from 'node:crypto';
import { settledWithin } from '../model/waiting.js';
import { parse } from '../validation/input.js';
import type { Claimant } from '../write/claim.js';
import { deregister, findHeld, sendHeartbeat } from '../write/heartbeat.js';
import { storeRetention } from '../write/retention.js';
import { storeLimits } from '../write/type-limits.js';
import type { WriteContext } from '../write/write-context.js';
import { Dispatcher } from './dispatcher.js';
import { Loop } from './loop.js';
import { stopOptions, type WorkerSettings } from './options.js';
import { Slots } from './slots.js';

export interface Worker {
  readonly workerId: string;
  /** Takes nothing new and stays listed. Resolves when idle. */
  drain(): Promise<void>;
  /** Drains for `graceMs`, 25 seconds unless set, then interrupts what still runs. */
  stop(options?: { graceMs?: number | undefined }): Promise<void>;
}

/** What a worker tells the others of its process. */
export interface WorkerEvents {
  onDeath(): void;
  onStopped(): Promise<void>;
}

const LONGEST_BEAT_MS = 10_000;
/** How long a stop waits for interrupted handlers and for the database, which may be away. */
const FLUSH_MS = 3000;
const DEREGISTER_MS = 1000;

/** One worker's life: registered, beating, draining, stopped. */
export class RunningWorker implements Worker {
  readonly workerId: string = randomUUID();
  readonly dispatcher: Dispatcher;
  readonly #context: WriteContext;
  readonly #claimant: Claimant;
  readonly #slots: Slots;
  readonly #events: WorkerEvents;
  readonly #beatMs: number;
  #heartbeats: Loop | undefined;
  #beating: Promise<unknown> = Promise.resolve();
  #stopped: Promise<void> | undefined;

  constructor(context: WriteContext, settings: WorkerSettings, events: WorkerEvents) {
    const { agent, workspaceId, leaseMs, handlers } = settings;
    this.#context = context;
    this.#events = events;
    this.#claimant = { workerId: this.workerId, agent, workspaceId, leaseMs };
    this.#slots = new Slots(settings);
    this.#beatMs = Math.min(leaseMs / 4, LONGEST_BEAT_MS);
    this.dispatcher = new Dispatcher(context, this.#claimant, handlers, this.#slots, events.onDeath);
  }

  /** Rejects if the worker cannot be registered, so that a wrong database is found at start-up. */
  async register(): Promise<void> {
    await this.#beat(LONGEST_BEAT_MS);
    await storeRetention(this.#context);
    await storeLimits(this.#context, this.#slots.types);
  }

  start(): void {
    if (this.#stopped) return;
    this.dispatcher.start();
    this.#heartbeats = new Loop(
      this.#context.settings.log,
      'send a heartbeat',
      Math.min(this.#beatMs, 1000),
      async () => ((await this.#beat(this.#beatMs)) === 'locked' ? 0 : this.#beatMs),
    );
  }

  /** One at a time, so that an older heartbeat never overwrites a newer one. */
  #beat(timeoutMs: number): Promise<'sent' | 'locked'> {
    const beat = this.#beating.then(() => this.#renew(timeoutMs));
    this.#beating = beat.catch(() => {});
    return beat;
  }

  async #renew(timeoutMs: number): Promise<'sent' | 'locked'> {
    const { types, concurrency, capacity } = this.#slots;
    const { isDraining: draining, pendingClaim } = this.dispatcher;
    const claims = this.dispatcher.claims();
    const named = { held: claims.map(({ jobId }) => jobId), pendingToken: pendingClaim?.token };
    const heartbeat = { ...this.#claimant, ...named, types, concurrency, capacity, draining };
    const lapsesAt = performance.now() + heartbeat.leaseMs;
    const result = await sendHeartbeat(this.#context, heartbeat, timeoutMs).catch((error) => {
      for (const attempt of this.dispatcher.claims()) {
        if (performance.now() > attempt.lapsesAt) attempt.loseClaim();
      }
      throw error;
    });
    for (const claim of pendingClaim ? [...claims, pendingClaim] : claims) claim.lapsesAt = lapsesAt;

    const reports = claims.flatMap((attempt) => attempt.progressReport(this.#context.settings) ?? []);
    const held = claims.length > 0 ? await findHeld(this.#context, claims, reports, timeoutMs) : null;
    for (const attempt of held ? claims : []) {
      const job = held?.get(attempt.jobId);
      if (!job) attempt.loseClaim();
      else if (job.isAborted) attempt.abort();
    }
    return result;
  }

  async drain(): Promise<void> {
    const isFirst = !this.dispatcher.isDraining;
    const idle = this.dispatcher.drain();
    // If this heartbeat fails, the next one says the same.
    if (isFirst) void this.#beat(this.#beatMs).catch(() => {});
    await Promise.all([idle, this.#beating]);
  }

  async stop(options?: { graceMs?: number | undefined }): Promise<void> {
    const { graceMs } = parse('stop', stopOptions, options);
    // Each call keeps its own time, so a second signal with less patience is obeyed.
    const drained = this.drain();
    await settledWithin(drained, graceMs);
    this.#stopped ??= this.#shutDown(drained);
    await this.#stopped;
  }

  async #shutDown(drained: Promise<void>): Promise<void> {
    this.dispatcher.interrupt();
    await settledWithin(drained, FLUSH_MS);
    this.dispatcher.stop();
    void this.#heartbeats?.stop();
    const deregistered = this.#beating.then(() => deregister(this.#context, this.workerId, DEREGISTER_MS));
    await settledWithin(deregistered, DEREGISTER_MS);
    await this.#events.onStopped();
  }
}
