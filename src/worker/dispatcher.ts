import { setImmediate } from 'node:timers/promises';
import type { Claim } from '../model/job.js';
import type { Claimant } from '../write/claim.js';
import type { ClaimedJob } from '../write/claim-statement.js';
import type { Skipped } from '../write/held-jobs.js';
import { ANY_TYPE, type WakeUp } from '../write/notifier.js';
import { isRefusal, type Outcome, recordIfStillHeld } from '../write/outcomes.js';
import type { WriteContext } from '../write/write-context.js';
import { Attempt } from './attempt.js';
import { AttemptSet } from './attempt-set.js';
import { type Claimed, Claimer, type PendingClaim } from './claimer.js';
import { Loop } from './loop.js';
import type { JobHandler, WorkerSettings } from './options.js';
import { NO_SLOTS, type Slots } from './slots.js';

/** Polls start quick after any sign of work, since more may have committed without a wake-up, and slow down from there. */
const FIRST_POLL_MS = 20;
const LONGEST_POLL_MS = 500;
const LONGEST_RETRY_MS = 2000;
/** How long handlers may keep the event loop, one after another, before heartbeats get a turn. */
const STARTING_MS = 20;

interface Recorded {
  skipped: Skipped[];
  claimed?: Claimed;
}

/** Keeps a worker's slots full: each tick records what has ended and claims as many jobs as can start at once. */
export class Dispatcher {
  readonly #attempts = new AttemptSet();
  readonly #context: WriteContext;
  readonly #handlers: WorkerSettings['handlers'];
  readonly #slots: Slots;
  readonly #claimer: Claimer;
  readonly #onDeath: () => void;
  readonly #ended: Attempt[] = [];
  #unrecorded: Attempt[] = [];
  /** The aborts heard during this tick. One may come before the reply of the claim that it is for. */
  #earlyAborts: Claim[] = [];
  #loop: Loop | undefined;
  #pollMs = FIRST_POLL_MS;
  #idle: PromiseWithResolvers<void> | undefined;
  #isInterrupted = false;

  constructor(
    context: WriteContext,
    claimant: Claimant,
    handlers: WorkerSettings['handlers'],
    slots: Slots,
    onDeath: () => void,
  ) {
    this.#context = context;
    this.#handlers = handlers;
    this.#slots = slots;
    this.#claimer = new Claimer(context, claimant, slots.free().byType);
    this.#onDeath = onDeath;
  }

  get isDraining(): boolean {
    return this.#idle !== undefined;
  }

  /** The attempts whose claims this worker believes it holds. */
  claims(): Attempt[] {
    return this.#attempts.toArray().filter(({ outcome }) => outcome !== null);
  }

  get pendingClaim(): PendingClaim | undefined {
    return this.#claimer.pendingClaim;
  }

  start(): void {
    this.#loop = new Loop(this.#context.settings.log, 'record outcomes and claim jobs', LONGEST_RETRY_MS, () =>
      this.#tick(),
    );
  }

  wake(wakeUp: WakeUp): void {
    const { type } = wakeUp;
    if (type !== ANY_TYPE && !this.#handlers.has(type)) return;
    if (!('rank' in wakeUp)) this.#claimer.forgetSurvey();
    else if (!this.#claimer.noteNewJob(wakeUp)) return;
    if (type !== ANY_TYPE && !this.#slots.hasFreeSlotFor(type)) return;
    this.#pollMs = FIRST_POLL_MS;
    this.#loop?.wake();
  }

  abort(claim: Claim): void {
    const attempt = this.#attempts.newestOf(claim.jobId);
    if (attempt?.token === claim.token) attempt.abort();
    else this.#earlyAborts.push(claim);
  }

  async #tick(): Promise<number> {
    await this.#recoverLostClaim();
    this.#earlyAborts = [];
    // A slot is free only in the tick that records its job, so no snapshot shows a worker over its capacity.
    const ended = this.#ended.splice(0);
    for (const attempt of ended) this.#slots.release(attempt.type);
    this.#unrecorded = this.#unrecorded.concat(ended);
    const hadOutcomes = this.#unrecorded.length > 0;
    const freedTypes = new Set(ended.map(({ type }) => type).filter((type) => this.#claimer.isLimited(type)));

    if (freedTypes.size === 0) await this.#survey();
    for (const attempt of ended) this.#claimer.noteEnded(attempt);
    if (freedTypes.size > 0) {
      // A place under a limit is free only once its outcome is recorded. Any worker may then take it.
      await this.#recordAndStart(false);
      for (const type of freedTypes) this.#context.notifier.announce(type);
      await this.#survey();
    }
    const started = await this.#recordAndStart(true);
    if (this.#attempts.size === 0) this.#idle?.resolve();

    const pollMs = started > 0 || hadOutcomes ? FIRST_POLL_MS : this.#pollMs;
    this.#pollMs = Math.min(2 * pollMs, LONGEST_POLL_MS);
    return this.isDraining ? pollMs : Math.min(pollMs, this.#claimer.nextClaimInMs);
  }

  async #recoverLostClaim(): Promise<void> {
    if (this.pendingClaim) await this.#startAll(await this.#claimer.recover(this.pendingClaim));
  }

  async #survey(): Promise<void> {
    if (!this.isDraining) await this.#claimer.surveyIfNeeded(this.#slots.free());
  }

  /** Gives the number of jobs that it has started. */
  async #recordAndStart(mayClaim: boolean): Promise<number> {
    const outcomes = this.#unrecorded.flatMap(({ outcome }) => outcome ?? []);
    const { skipped, claimed } = await this.#recordAndClaim(outcomes, mayClaim).catch((error) => {
      if (outcomes.length === 0 || !isRefusal(error)) throw error;
      return this.#recordOneByOne(outcomes);
    });

    this.#forgetRecorded(skipped);
    if (outcomes.some((outcome) => outcome.kind === 'failed' && outcome.isFinal)) this.#onDeath();
    if (claimed) await this.#startAll(claimed);
    return claimed?.jobs.length ?? 0;
  }

  /** If it rejects, sending the same outcomes again is safe. */
  async #recordAndClaim(outcomes: Outcome[], mayClaim: boolean): Promise<Recorded> {
    const completed = outcomes.filter((outcome) => outcome.kind === 'completed');
    const setbacks = outcomes.filter((outcome) => outcome.kind !== 'completed');
    // Setbacks are rare and their statement is long, so they commit apart from the claim.
    const skipped =
      setbacks.length > 0 ? await recordIfStillHeld(this.#context, this.#context.db.claims, setbacks) : [];
    const free = mayClaim && !this.isDraining ? this.#slots.free() : NO_SLOTS;
    const result = await this.#claimer.completeAndClaim(completed, free);
    return { skipped: [...skipped, ...result.skipped], claimed: result };
  }

  /** One outcome that the database refuses may not hold back the others. Its own claim lapses and is rescued. */
  async #recordOneByOne(outcomes: Outcome[]): Promise<Recorded> {
    const skipped: Skipped[] = [];
    for (const outcome of outcomes) {
      try {
        skipped.push(...(await this.#recordAndClaim([outcome], false)).skipped);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        this.#context.settings.log.error('the database refused the outcome of a job', error);
      }
    }
    return { skipped };
  }

  #forgetRecorded(skipped: Skipped[]): void {
    const skippedById = new Map(skipped.map((job) => [job.jobId, job]));
    const recorded = this.#unrecorded.filter(({ jobId }) => !skippedById.has(jobId));
    this.#unrecorded = this.#unrecorded.filter(({ jobId }) => skippedById.has(jobId));
    for (const attempt of this.#unrecorded) if (skippedById.get(attempt.jobId)?.isAborted) attempt.abort();
    for (const { isSuspect, token } of recorded) if (isSuspect) this.#claimer.releaseSuspect(token);
    this.#attempts.delete(recorded);
  }

  readonly #onEnd = (attempt: Attempt): void => {
    this.#ended.push(attempt);
    this.#loop?.wake();
  };

  async #startAll({ claim, jobs }: Claimed): Promise<void> {
    // All are registered first, so that a heartbeat between two starts names the rest too.
    const starting = jobs.map((job) => ({ job, attempt: this.#register(job, claim) }));
    for (const early of this.#earlyAborts.splice(0)) this.abort(early);
    let yieldAt = performance.now() + STARTING_MS;
    for (const { job, attempt } of starting) {
      void attempt.run(this.#handlers.get(job.type) as JobHandler, job, this.#context.settings);
      // A handler may do its blocking work after an `await` that is ready at once.
      await undefined;
      if (performance.now() > yieldAt) {
        await setImmediate();
        yieldAt = performance.now() + STARTING_MS;
      }
    }
  }

  #register(job: ClaimedJob, claim: PendingClaim): Attempt {
    // The job was rescued from this very worker, which had not heard yet.
    const earlier = this.#attempts.newestOf(job.jobId);
    if (earlier) {
      earlier.loseClaim();
      earlier.outcome = null;
    }
    const attempt = new Attempt(job, claim, this.#onEnd);
    this.#attempts.add(attempt);
    this.#slots.take(job.type);
    // A claim that was on its way when the grace ran out goes back unstarted.
    if (this.#isInterrupted) attempt.interrupt();
    return attempt;
  }

  /** Takes nothing new, and resolves when every outcome is recorded. */
  drain(): Promise<void> {
    this.#idle ??= Promise.withResolvers();
    if (this.#loop) this.#loop.wake();
    else this.#idle.resolve();
    return this.#idle.promise;
  }

  interrupt(): void {
    this.#isInterrupted = true;
    for (const attempt of this.#attempts.toArray()) attempt.interrupt();
  }

  /** Gives up on what could not be recorded. Those claims lapse and are rescued. */
  stop(): void {
    this.#idle?.resolve();
    void this.#loop?.stop().then(() => {
      for (const { token } of [...this.#attempts.toArray(), this.pendingClaim].filter((claim) => claim !== undefined))
        this.#claimer.releaseSuspect(token);
    });
  }
}
