import type { Database } from '../db/database.js';
import type { Log } from '../errors/log.js';
import { settledWithin } from '../model/waiting.js';
import { rollUp } from './rollup.js';

const EVERY_JOBS = 500;
const QUIET_MS = 1000;

/** Rolls the counts up in the background for a process that writes, because reads matter most when no worker is running. */
export class BackgroundRollup {
  readonly #db: Database;
  readonly #log: Log;
  #pendingJobs = 0;
  #timer: NodeJS.Timeout | undefined;
  #rolling: Promise<void> | undefined;

  constructor(db: Database, log: Log) {
    this.#db = db;
    this.#log = log;
  }

  /** A host's transaction commits some time after its write, so a last rollup always follows a pause. */
  noteWrite(jobs: number): void {
    this.#pendingJobs += jobs;
    if (this.#pendingJobs >= EVERY_JOBS) this.#start();
    this.#timer = this.#timer?.refresh() ?? setTimeout(() => this.#start(), QUIET_MS).unref();
  }

  #start(): void {
    this.#rolling ??= this.#rollUpAll();
  }

  async #rollUpAll(): Promise<void> {
    try {
      do this.#pendingJobs = 0;
      while ((await rollUp(this.#db)) || this.#pendingJobs >= EVERY_JOBS);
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
