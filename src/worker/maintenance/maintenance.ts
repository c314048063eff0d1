import { settledWithin } from '../../model/waiting.js';
import { prune, sweep } from '../../write/prune.js';
import { rescue } from '../../write/rescue.js';
import { rollUp } from '../../write/rollup.js';
import { fireSchedules } from '../../write/schedules.js';
import type { WriteContext } from '../../write/write-context.js';
import { Loop } from '../loop.js';
import { DeadJobHook } from './dead-job-hook.js';

const LONGEST_RETRY_MS = 2000;
/** After an outage every lease has lapsed. Living workers get this long to renew theirs. */
const RECOVERY_MS = 3000;
const STOP_MS = 1500;

/** The chores that every process with a worker shares, in small batches and without a leader. */
export class Maintenance {
  readonly #context: WriteContext;
  readonly #deadJobHook: DeadJobHook;
  readonly #outbox: Loop;
  readonly #loops: Loop[];

  /** `heldHere` gives the ids of the jobs that this process is working on. */
  constructor(context: WriteContext, heldHere: () => string[]) {
    const loop = (task: string, tick: () => Promise<number>): Loop =>
      new Loop(context.settings.log, task, LONGEST_RETRY_MS, tick);
    const every = (ms: number, task: string, hasMore: () => Promise<unknown>): Loop =>
      loop(task, async () => ((await hasMore()) === true ? 0 : ms));

    let wasAway = false;
    const rescueOnceRecovered = async (): Promise<number> => {
      try {
        // Any statement that works shows that the database is back.
        if (wasAway) await rollUp(context.db);
        const pauseMs = wasAway ? RECOVERY_MS : (await rescue(context, heldHere())) ? 0 : 1000;
        wasAway = false;
        return pauseMs;
      } catch (error) {
        wasAway = true;
        throw error;
      }
    };

    this.#context = context;
    this.#deadJobHook = new DeadJobHook(context);
    this.#outbox = every(1000, 'announce dead jobs', () => this.#deadJobHook.tick());
    this.#loops = [
      this.#outbox,
      loop('rescue expired claims', rescueOnceRecovered),
      loop('fire schedules', async () => Math.min(await fireSchedules(context), 500)),
      every(500, 'roll up the counts', () => rollUp(context.db)),
      every(5000, 'prune old jobs', () => prune(context)),
      every(60_000, 'sweep old totals', () => sweep(context)),
    ];
  }

  noteDeath(): void {
    this.#outbox.wake();
  }

  /** Jobs that died just now are still announced, and reads are not left to add up the last changes. */
  async stop(): Promise<void> {
    const stopped = Promise.all(this.#loops.map((loop) => loop.stop()));
    await settledWithin(
      stopped.then(() => Promise.all([this.#deadJobHook.tick(), rollUp(this.#context.db)])),
      STOP_MS,
    );
  }
}
