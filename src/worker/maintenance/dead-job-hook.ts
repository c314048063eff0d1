import { settledWithin } from '../../model/waiting.js';
import { type Notice, removeFromOutbox, TAKEN_AT_ONCE, takeFromOutbox } from '../../write/dead-job-outbox.js';
import type { WriteContext } from '../../write/write-context.js';
import { inCleanContext } from '../clean-context.js';

/** How long a batch waits for its hooks. One that takes longer is removed from the outbox by a later tick. */
const PATIENCE_MS = 1000;

/** Tells `onJobDead` of dead jobs, away from any slot, so that a slow hook holds up no work. */
export class DeadJobHook {
  readonly #context: WriteContext;
  #told: Notice[] = [];

  constructor(context: WriteContext) {
    this.#context = context;
  }

  /** Says whether more dead jobs may be waiting. */
  async tick(patienceMs: number = PATIENCE_MS): Promise<boolean> {
    if (!this.#context.settings.onJobDead) return false;
    const notices = await takeFromOutbox(this.#context);
    await settledWithin(Promise.all(notices.map((notice) => this.#tell(notice))), patienceMs);
    const told = [...this.#told];
    if (told.length > 0) await removeFromOutbox(this.#context, told);
    this.#told = this.#told.slice(told.length);
    return notices.length === TAKEN_AT_ONCE;
  }

  async #tell(notice: Notice): Promise<void> {
    const { onJobDead, log } = this.#context.settings;
    try {
      await inCleanContext(() => onJobDead?.(notice.job));
      this.#told.push(notice);
    } catch (error) {
      log.error('onJobDead failed, and will be called again', error);
    }
  }
}
