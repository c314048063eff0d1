import { randomUUID } from 'node:crypto';
import { parse } from '../model/input.js';
import { settledWithin } from '../model/waiting.js';
import type { Claimant } from '../queue/claim.js';
import { heartbeat, unlist } from '../queue/leases.js';
import type { Store } from '../queue/store.js';
import { Loop } from './loop.js';
import { stopOptions, type WorkerSettings } from './options.js';
import { Runner } from './runner.js';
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
const UNLIST_MS = 1000;

/** One worker's life: listed, beating, draining, stopped. */
export class RunningWorker implements Worker {
  readonly workerId: string = randomUUID();
  readonly runner: Runner;
  readonly #store: Store;
  readonly #claimant: Claimant;
  readonly #slots: Slots;
  readonly #events: WorkerEvents;
  readonly #beatMs: number;
  #heart: Loop | undefined;
  #beating: Promise<unknown> = Promise.resolve();
  #stopped: Promise<void> | undefined;

  constructor(store: Store, settings: WorkerSettings, events: WorkerEvents) {
    const { agent, workspaceId, leaseMs, handlers } = settings;
    this.#store = store;
    this.#events = events;
    this.#claimant = { workerId: this.workerId, agent, workspaceId, leaseMs };
    this.#slots = new Slots(settings);
    this.#beatMs = Math.min(leaseMs / 4, LONGEST_BEAT_MS);
    this.runner = new Runner(store, this.#claimant, handlers, this.#slots, events.onDeath);
  }

  /** Rejects if the worker cannot be listed, so that a wrong database is found at start-up. */
  async list(): Promise<void> {
    await this.#beat(LONGEST_BEAT_MS);
  }

  start(): void {
    if (this.#stopped) return;
    this.runner.start();
    this.#heart = new Loop(this.#store.settings.log, 'send a heartbeat', Math.min(this.#beatMs, 1000), async () => {
      await this.#beat(this.#beatMs);
      return this.#beatMs;
    });
  }

  /** One at a time, so that an older heartbeat never overwrites a newer one. */
  #beat(timeoutMs: number): Promise<void> {
    const beat = this.#beating.then(() => this.#renew(timeoutMs));
    this.#beating = beat.catch(() => {});
    return beat;
  }

  async #renew(timeoutMs: number): Promise<void> {
    const { types, concurrency, capacity } = this.#slots;
    const presence = { ...this.#claimant, types, concurrency, capacity, draining: this.runner.isDraining };
    const claims = this.runner.claims();
    const lapsesAt = performance.now() + presence.leaseMs;
    try {
      const held = await heartbeat(this.#store, presence, claims, timeoutMs);
      for (const attempt of claims) {
        if (held.has(attempt.jobId)) attempt.lapsesAt = lapsesAt;
        else attempt.loseClaim();
      }
    } catch (error) {
      for (const attempt of this.runner.claims()) {
        if (performance.now() > attempt.lapsesAt) attempt.loseClaim();
      }
      throw error;
    }
  }

  async drain(): Promise<void> {
    const isFirst = !this.runner.isDraining;
    const idle = this.runner.drain();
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
    this.runner.interrupt();
    await settledWithin(drained, FLUSH_MS);
    this.runner.stop();
    void this.#heart?.stop();
    const unlisted = this.#beating.then(() => unlist(this.#store, this.workerId, UNLIST_MS));
    await settledWithin(unlisted, UNLIST_MS);
    await this.#events.onStopped();
  }
}
