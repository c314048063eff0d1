import type { Database } from '../db/database.js';
import type { Log } from '../errors/log.js';
import { settledWithin } from '../model/waiting.js';
import { fold } from './fold.js';

const EVERY_JOBS = 500;
const QUIET_MS = 1000;

/** Folds in the background for a process that writes, because reads matter most when no worker is running. */
export class Folder {
  readonly #db: Database;
  readonly #log: Log;
  #unfolded = 0;
  #timer: NodeJS.Timeout | undefined;
  #folding: Promise<void> | undefined;

  constructor(db: Database, log: Log) {
    this.#db = db;
    this.#log = log;
  }

  /** A host's transaction commits some time after its write, so a last fold always follows a pause. */
  noteWrite(jobs: number): void {
    this.#unfolded += jobs;
    if (this.#unfolded >= EVERY_JOBS) this.#start();
    this.#timer = this.#timer?.refresh() ?? setTimeout(() => this.#start(), QUIET_MS).unref();
  }

  #start(): void {
    this.#folding ??= this.#foldAll();
  }

  async #foldAll(): Promise<void> {
    try {
      do this.#unfolded = 0;
      while ((await fold(this.#db)) || this.#unfolded >= EVERY_JOBS);
    } catch (error) {
      this.#log.error('could not fold the counts', error);
    }
    this.#folding = undefined;
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
    if (this.#unfolded > 0) this.#start();
    await settledWithin(this.#folding, QUIET_MS);
  }
}
