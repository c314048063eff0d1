import { settledWithin } from '../../model/waiting.js';
import { prune, sweep } from '../../write/prune.js';
import type { Spared } from '../../write/rescue.js';
import { rollUp, SWEEP_MS, sweepTotals } from '../../write/rollup.js';
import { fireSchedules } from '../../write/schedules.js';
import type { WriteContext } from '../../write/write-context.js';
import { Loop } from '../loop.js';
import { DeadJobHook } from './dead-job-hook.js';
import { Rescuer } from './rescuer.js';

const LONGEST_RETRY_MS = 2000;
const STOP_MS = 1500;

/** The chores that every process with a worker shares, in small batches and without a leader. None waits for another. */
export class Maintenance {
  readonly #context: WriteContext;
  readonly #deadJobHook: DeadJobHook;
  readonly #outbox: Loop;
  readonly #loops: Loop[];

  /** `heldHere` gives the claims that this process is working on. */
  constructor(context: WriteContext, heldHere: () => Spared) {
    const loop = (task: string, tick: () => Promise<number>): Loop =>
      new Loop(context.settings.log, task, LONGEST_RETRY_MS, tick);
    const every = (ms: number, task: string, hasMore: () => Promise<unknown>): Loop =>
      loop(task, async () => ((await hasMore()) === true ? 0 : ms));

    const rescuer = new Rescuer(context, heldHere);
    this.#context = context;
    this.#deadJobHook = new DeadJobHook(context);
    this.#outbox = every(1000, 'announce dead jobs', () => this.#deadJobHook.tick());
    this.#loops = [
      this.#outbox,
      loop('rescue expired claims', () => rescuer.tick()),
      loop('fire schedules', async () => Math.min(await fireSchedules(context), 500)),
      every(500, 'roll up the counts', () => rollUp(context.db)),
      every(5000, 'prune old jobs', () => prune(context)),
      every(60_000, 'sweep old rows', () => sweep(context)),
      every(SWEEP_MS, 'sweep old totals', () => sweepTotals(context.db)),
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
