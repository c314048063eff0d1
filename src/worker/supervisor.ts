import type { Spared } from '../write/rescue.js';
import type { WriteContext } from '../write/write-context.js';
import { Maintenance } from './maintenance/maintenance.js';
import type { WorkerSettings } from './options.js';
import { RunningWorker, type Worker } from './worker.js';

/** The workers of one queue. While there is any, they share one listener and one round of maintenance. */
export class Supervisor {
  readonly #context: WriteContext;
  readonly #workers = new Set<RunningWorker>();
  #shared: { maintenance: Maintenance; unsubscribe: () => void } | undefined;
  #isClosed = false;

  constructor(context: WriteContext) {
    this.#context = context;
  }

  async start(settings: WorkerSettings): Promise<Worker> {
    if (this.#isClosed) throw new Error('The work queue is closed.');
    const worker: RunningWorker = new RunningWorker(this.#context, settings, {
      onDeath: () => this.#shared?.maintenance.noteDeath(),
      onStopped: () => this.#leave(worker),
    });
    this.#workers.add(worker);
    try {
      await worker.register();
    } catch (error) {
      await this.#leave(worker);
      throw error;
    }
    // The queue may have been closed meanwhile, and then the worker is stopping already.
    if (!this.#isClosed) {
      this.#shared ??= {
        maintenance: new Maintenance(this.#context, () => this.#held()),
        unsubscribe: this.#context.notifier.subscribe({
          onWork: (wakeUp) => {
            for (const { dispatcher } of this.#workers) dispatcher.wake(wakeUp);
          },
          onAbort: (claim) => {
            for (const { dispatcher } of this.#workers) dispatcher.abort(claim);
          },
        }),
      };
      worker.start();
    }
    return { workerId: worker.workerId, drain: () => worker.drain(), stop: (options) => worker.stop(options) };
  }

  #held(): Spared {
    const dispatchers = Array.from(this.#workers, ({ dispatcher }) => dispatcher);
    return {
      jobIds: dispatchers.flatMap((dispatcher) => dispatcher.claims().map(({ jobId }) => jobId)),
      tokens: dispatchers.flatMap((dispatcher) => dispatcher.pendingClaim?.token ?? []),
    };
  }

  async #leave(worker: RunningWorker): Promise<void> {
    this.#workers.delete(worker);
    const shared = this.#shared;
    if (this.#workers.size > 0 || !shared) return;
    this.#shared = undefined;
    shared.unsubscribe();
    await shared.maintenance.stop();
    if (this.#workers.size === 0) this.#context.db.releaseWorkerConnections();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#workers].map((worker) => worker.stop()));
  }
}
