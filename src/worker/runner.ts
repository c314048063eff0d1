import type { Job } from '../model/job.js';
import type { Claimant } from '../queue/claim.js';
import { NO_ROOM, recordAndClaim } from '../queue/outcomes.js';
import type { Store } from '../queue/store.js';
import { ANY_TYPE } from '../queue/wake-ups.js';
import { Attempt } from './attempt.js';
import { Loop } from './loop.js';
import type { JobHandler, WorkerSettings } from './options.js';
import type { Slots } from './slots.js';

/** Polls start quick after any sign of work, since more may have committed without a wake-up, and slow down from there. */
const FIRST_POLL_MS = 20;
const LONGEST_POLL_MS = 500;
const LONGEST_RETRY_MS = 2000;

/** Keeps a worker's slots full: each turn records what has ended and claims as many jobs as can start at once. */
export class Runner {
  /** Attempts that have a slot, or an outcome that is not recorded yet. */
  readonly #attempts = new Set<Attempt>();
  readonly #store: Store;
  readonly #claimant: Claimant;
  readonly #handlers: WorkerSettings['handlers'];
  readonly #slots: Slots;
  readonly #onDeath: () => void;
  readonly #byJobId = new Map<string, Attempt>();
  readonly #ended: Attempt[] = [];
  #unrecorded: Attempt[] = [];
  #loop: Loop | undefined;
  #pollMs = FIRST_POLL_MS;
  #idle: Promise<void> | undefined;
  #becomeIdle: (() => void) | undefined;
  #isInterrupted = false;

  constructor(
    store: Store,
    claimant: Claimant,
    handlers: WorkerSettings['handlers'],
    slots: Slots,
    onDeath: () => void,
  ) {
    this.#store = store;
    this.#claimant = claimant;
    this.#handlers = handlers;
    this.#slots = slots;
    this.#onDeath = onDeath;
  }

  get isDraining(): boolean {
    return this.#idle !== undefined;
  }

  /** The attempts whose claims this worker believes it holds. */
  claims(): Attempt[] {
    return [...this.#attempts].filter(({ outcome }) => outcome !== null);
  }

  start(): void {
    this.#loop = new Loop(this.#store.settings.log, 'record outcomes and claim jobs', LONGEST_RETRY_MS, () =>
      this.#turn(),
    );
  }

  wake(type: string): void {
    if (type !== ANY_TYPE && !this.#slots.hasRoomFor(type)) return;
    this.#pollMs = FIRST_POLL_MS;
    this.#loop?.wake();
  }

  async #turn(): Promise<number> {
    // A slot is free only in the turn that records its job, so no snapshot shows a worker over its capacity.
    for (const attempt of this.#ended.splice(0)) {
      this.#slots.release(attempt.type);
      this.#unrecorded.push(attempt);
    }
    const outcomes = this.#unrecorded.flatMap(({ outcome }) => outcome ?? []);
    const lapsesAt = performance.now() + this.#claimant.leaseMs;
    const room = this.isDraining ? NO_ROOM : this.#slots.room();
    const jobs = await recordAndClaim(this.#store, this.#claimant, outcomes, room);

    for (const attempt of this.#unrecorded) {
      this.#attempts.delete(attempt);
      if (this.#byJobId.get(attempt.jobId) === attempt) this.#byJobId.delete(attempt.jobId);
    }
    this.#unrecorded = [];
    if (outcomes.some((outcome) => outcome.kind === 'failed' && outcome.isFinal)) this.#onDeath();
    for (const job of jobs) this.#begin(job, lapsesAt);
    if (this.#slots.isEmpty) this.#becomeIdle?.();

    const pollMs = jobs.length + outcomes.length > 0 ? FIRST_POLL_MS : this.#pollMs;
    this.#pollMs = Math.min(2 * pollMs, LONGEST_POLL_MS);
    return pollMs;
  }

  readonly #onEnd = (attempt: Attempt): void => {
    this.#ended.push(attempt);
    this.#loop?.wake();
  };

  #begin(job: Job, lapsesAt: number): void {
    // The job was rescued from this very worker, which had not heard yet.
    const earlier = this.#byJobId.get(job.jobId);
    if (earlier) {
      earlier.loseClaim();
      earlier.outcome = null;
    }
    const attempt = new Attempt(job, lapsesAt, this.#onEnd);
    this.#attempts.add(attempt);
    this.#byJobId.set(job.jobId, attempt);
    this.#slots.take(job.type);
    // A claim that was on its way when the grace ran out goes back unstarted.
    if (this.#isInterrupted) attempt.interrupt();
    const handler = this.#isInterrupted ? (): void => {} : (this.#handlers.get(job.type) as JobHandler);
    void attempt.run(handler, job, this.#store.settings);
  }

  /** Takes nothing new, and resolves when every outcome is recorded. */
  drain(): Promise<void> {
    this.#idle ??= new Promise((resolve) => {
      this.#becomeIdle = resolve;
      if (this.#loop) this.#loop.wake();
      else resolve();
    });
    return this.#idle;
  }

  interrupt(): void {
    this.#isInterrupted = true;
    for (const attempt of this.#attempts) attempt.interrupt();
  }

  /** Gives up on what could not be recorded. Those claims lapse and are rescued. */
  stop(): void {
    this.#becomeIdle?.();
    void this.#loop?.stop();
  }
}
