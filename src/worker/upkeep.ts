import { settledWithin } from '../model/waiting.js';
import { fold } from '../queue/fold.js';
import { rescue } from '../queue/leases.js';
import { prune, sweep } from '../queue/prune.js';
import { fireSchedules } from '../queue/schedules.js';
import type { Store } from '../queue/store.js';
import { Herald } from './herald.js';
import { Loop } from './loop.js';

const LONGEST_RETRY_MS = 2000;
/** After an outage every lease has lapsed. Living workers get this long to renew theirs. */
const RECOVERY_MS = 3000;
const STOP_MS = 1500;

/** The chores that every process with a worker shares, in small batches and without a leader. */
export class Upkeep {
  readonly #herald: Herald;
  readonly #notices: Loop;
  readonly #loops: Loop[];

  /** `heldHere` gives the ids of the jobs that this process is working on. */
  constructor(store: Store, heldHere: () => string[]) {
    const loop = (task: string, turn: () => Promise<number>): Loop =>
      new Loop(store.settings.log, task, LONGEST_RETRY_MS, turn);
    const every = (ms: number, task: string, hasMore: () => Promise<unknown>): Loop =>
      loop(task, async () => ((await hasMore()) === true ? 0 : ms));

    let wasAway = false;
    const rescueOnceRecovered = async (): Promise<number> => {
      try {
        // Any statement that works shows that the database is back.
        if (wasAway) await fold(store.db);
        const pauseMs = wasAway ? RECOVERY_MS : (await rescue(store, heldHere())) ? 0 : 1000;
        wasAway = false;
        return pauseMs;
      } catch (error) {
        wasAway = true;
        throw error;
      }
    };

    this.#herald = new Herald(store);
    this.#notices = every(1000, 'announce dead jobs', () => this.#herald.turn());
    this.#loops = [
      this.#notices,
      loop('rescue expired claims', rescueOnceRecovered),
      loop('fire schedules', async () => Math.min(await fireSchedules(store), 500)),
      every(500, 'fold the counts', () => fold(store.db)),
      every(5000, 'prune old jobs', () => prune(store)),
      every(60_000, 'sweep old totals', () => sweep(store)),
    ];
  }

  noteDeath(): void {
    this.#notices.wake();
  }

  /** Jobs that died just now are still announced. */
  async stop(): Promise<void> {
    const stopped = Promise.all(this.#loops.map((loop) => loop.stop()));
    await settledWithin(
      stopped.then(() => this.#herald.turn()),
      STOP_MS,
    );
  }
}
