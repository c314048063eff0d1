import { setTimeout as sleep } from 'node:timers/promises';
import { isLockTimeout } from './locks.js';

const GIVES_UP_AFTER_MS = 60_000;

interface Retries {
  /** Gives the pause after a try that has met a lock. The first try is number 0. */
  pauseMsAfter(tryNumber: number): number;
  /** The message of the error when the minute is over. */
  failure: string;
}

/** For work that others queue behind while it waits for a lock. It gives way by a lock timeout, and is tried again here. */
export async function retryForAMinute(work: () => Promise<unknown>, { pauseMsAfter, failure }: Retries): Promise<void> {
  const givesUpAt = performance.now() + GIVES_UP_AFTER_MS;
  for (let tryNumber = 0; performance.now() < givesUpAt; tryNumber += 1) {
    try {
      await work();
      return;
    } catch (error) {
      if (!isLockTimeout(error)) throw error;
      await sleep(pauseMsAfter(tryNumber));
    }
  }
  throw new Error(failure);
}
