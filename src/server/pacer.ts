import { performance } from 'node:perf_hooks';
import { LRUCache } from 'lru-cache';
import { FairSemaphore } from '../model/fair-semaphore.js';

/** Work that keeps the event loop for no longer than this delays nobody much. */
const HARMLESS_MS = 15;
/** The pause after longer work, as a multiple of the excess. It leaves others 95% of the time. */
const PAUSE_FACTOR = 20;
const LONGEST_PAUSE_MS = 8000;
/** So much pause may be put off, which lets a person load a few large pages in a row without any. */
const ALLOWANCE_MS = 2000;

/** Runs each workspace's heavy work one piece at a time, with pauses, because the process also runs jobs and other requests. */
export class Pacer {
  readonly #turns = new FairSemaphore({ capacity: Infinity, perKey: 1 });
  readonly #owedUntil = new LRUCache<string, number>({ max: 1000 });

  async run<Result>(key: string, work: () => Result | Promise<Result>): Promise<Result> {
    const release = await this.#turns.acquire(key);
    const before = performance.eventLoopUtilization();
    try {
      return await work();
    } finally {
      // By then the reply has been written, which is part of the work.
      setImmediate(() => {
        const pauseMs = this.#charge(key, performance.eventLoopUtilization(before).active);
        if (pauseMs > 0) setTimeout(release, pauseMs).unref();
        else release();
      });
    }
  }

  /** Adds the pause that the work has earned to what the key still owes, and gives the part that is due now. */
  #charge(key: string, busyMs: number): number {
    const earnedMs = Math.min(PAUSE_FACTOR * (busyMs - HARMLESS_MS), LONGEST_PAUSE_MS);
    if (earnedMs <= 0) return 0;
    const now = performance.now();
    const owedUntil = Math.max(now, this.#owedUntil.get(key) ?? 0) + earnedMs;
    this.#owedUntil.set(key, owedUntil);
    return owedUntil - now - ALLOWANCE_MS;
  }
}
