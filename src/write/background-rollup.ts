import type { Database } from '../db/database.js';
import type { Log } from '../errors/log.js';
import { settledWithin } from '../model/waiting.js';
import { rollUp, SWEEP_MS, sweepTotals } from './rollup.js';

const EVERY_JOBS = 500;
const QUIET_MS = 1000;
/** The chance that a write of a new process waits for a rollup, and for how long at most. */
const WAIT_CHANCE = 0.1;
const WAIT_MS = 500;

/** Rolls the counts up in the background for a process that writes, because reads matter most when no worker is running. */
export class BackgroundRollup {
  readonly #db: Database;
  readonly #log: Log;
  #pendingJobs = 0;
  #sweptAt: number | undefined;
  #timer: NodeJS.Timeout | undefined;
  #rolling: Promise<void> | undefined;

  constructor(db: Database, log: Log) {
    this.#db = db;
    this.#log = log;
  }

  /** A host's transaction commits some time after its write, so a last rollup always follows a pause. */
  async noteWrite(jobs: number): Promise<void> {
    this.#pendingJobs += jobs;
    if (this.#pendingJobs >= EVERY_JOBS) this.#start();
    this.#timer = this.#timer?.refresh() ?? setTimeout(() => this.#start(), QUIET_MS).unref();
    // A script may exit right after its write. So that a stream of those piles nothing up, some of them wait.
    // A single connection may be in the host's transaction, and then no rollup can run.
    if (this.#sweptAt === undefined && !this.#db.isSingle && Math.random() < WAIT_CHANCE) {
      this.#start();
      await settledWithin(this.#rolling, WAIT_MS);
    }
  }

  #start(): void {
    this.#rolling ??= this.#rollUpAll();
  }

  async #rollUpAll(): Promise<void> {
    try {
      do this.#pendingJobs = 0;
      while ((await rollUp(this.#db)) || this.#pendingJobs >= EVERY_JOBS);
      if (performance.now() - (this.#sweptAt ?? -Infinity) > SWEEP_MS) {
        this.#sweptAt = performance.now();
        await sweepTotals(this.#db);
      }
    } catch (error) {
      this.#log.error('could not roll up the counts', error);
    }
    this.#rolling = undefined;
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
    if (this.#pendingJobs > 0) this.#start();
    await settledWithin(this.#rolling, QUIET_MS);
  }
}
