import type { Store } from '../queue/store.js';
import type { WorkerSettings } from './options.js';
import { Upkeep } from './upkeep.js';
import { RunningWorker, type Worker } from './worker.js';

/** The workers of one queue. While there is any, they share one listener and one round of upkeep. */
export class Crew {
  readonly #store: Store;
  readonly #workers = new Set<RunningWorker>();
  #shared: { upkeep: Upkeep; listening: Promise<() => void> } | undefined;
  #isClosed = false;

  constructor(store: Store) {
    this.#store = store;
  }

  async start(settings: WorkerSettings): Promise<Worker> {
    if (this.#isClosed) throw new Error('The work queue is closed.');
    const worker: RunningWorker = new RunningWorker(this.#store, settings, {
      onDeath: () => this.#shared?.upkeep.noteDeath(),
      onStopped: () => this.#leave(worker),
    });
    this.#workers.add(worker);
    try {
      await worker.list();
    } catch (error) {
      await this.#leave(worker);
      throw error;
    }
    // The queue may have been closed meanwhile, and then the worker is stopping already.
    if (!this.#isClosed) {
      this.#shared ??= {
        upkeep: new Upkeep(this.#store, () => this.#heldJobIds()),
        listening: this.#store.wakeUps.listen((type) => {
          for (const { runner } of this.#workers) runner.wake(type);
        }),
      };
      worker.start();
    }
    return { workerId: worker.workerId, drain: () => worker.drain(), stop: (options) => worker.stop(options) };
  }

  #heldJobIds(): string[] {
    return [...this.#workers].flatMap(({ runner }) => runner.claims().map(({ jobId }) => jobId));
  }

  async #leave(worker: RunningWorker): Promise<void> {
    this.#workers.delete(worker);
    const shared = this.#shared;
    if (this.#workers.size > 0 || !shared) return;
    this.#shared = undefined;
    void shared.listening.then((unlisten) => unlisten());
    await shared.upkeep.stop();
    if (this.#workers.size === 0) this.#store.db.releaseWorkerConnections();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#workers].map((worker) => worker.stop()));
  }
}
