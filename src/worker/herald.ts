import type { StoredJob } from '../model/job.js';
import { settledWithin } from '../model/waiting.js';
import { NOTICE_BATCH, settleDeathNotices, takeDeathNotices } from '../queue/death-notices.js';
import type { Store } from '../queue/store.js';

/** How long a batch waits for its hooks. One that takes longer is settled by a later turn. */
const PATIENCE_MS = 1000;

/** Tells `onJobDead` of dead jobs, away from any slot, so that a slow hook holds up no work. */
export class Herald {
  readonly #store: Store;
  #told: string[] = [];

  constructor(store: Store) {
    this.#store = store;
  }

  /** Says whether more notices may be waiting. */
  async turn(): Promise<boolean> {
    if (!this.#store.settings.onJobDead) return false;
    const jobs = await takeDeathNotices(this.#store);
    await settledWithin(Promise.all(jobs.map((job) => this.#tell(job))), PATIENCE_MS);
    const told = [...this.#told];
    if (told.length > 0) await settleDeathNotices(this.#store, told);
    this.#told = this.#told.slice(told.length);
    return jobs.length === NOTICE_BATCH;
  }

  async #tell(job: StoredJob): Promise<void> {
    const { onJobDead, log } = this.#store.settings;
    const { jobId } = job;
    try {
      await onJobDead?.(job);
      this.#told.push(jobId);
    } catch (error) {
      log.error('onJobDead failed, and will be called again', error);
    }
  }
}
