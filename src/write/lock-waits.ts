import { setTimeout as sleep } from 'node:timers/promises';
import { isLockTimeout } from '../db/locks.js';

/** Long enough for another caller's commit. */
const FIRST_WAIT_MS = 50;
const LATER_WAIT_MS = 5;
const LONGEST_PAUSE_MS = 500;

/**
 * Work on many jobs may have done much by the time that it meets a lock, so it waits out a claim or another short action.
 * It still gives way before PostgreSQL looks for a deadlock.
 */
export const BULK_WAIT_MS: number = 500;

/**
 * A host's transaction can hold a unique key or a job for as long as it likes. Calls that waited for it on the server
 * would each keep a connection and their other locks, and soon nothing else would get through. So they wait here.
 */
export class LockWaits {
  #waiting = 0;

  /** Tries the work until it meets no lock. Each try must be all or none, and wait for no lock for longer than it is told. */
  async untilUnlocked<Result>(
    work: (lockTimeoutMs: number) => Promise<Result>,
    extraWaitMs: number = 0,
  ): Promise<Result> {
    for (let tries = 0; ; tries += 1) {
      try {
        return await work((tries === 0 ? FIRST_WAIT_MS : LATER_WAIT_MS) + extraWaitMs);
      } catch (error) {
        if (!isLockTimeout(error)) throw error;
      }
      // However many wait, their tries add up to about one connection.
      this.#waiting += 1;
      await sleep(
        (Math.min(10 * 2 ** tries, LONGEST_PAUSE_MS) + this.#waiting * LATER_WAIT_MS) * (0.5 + Math.random()),
      );
      this.#waiting -= 1;
    }
  }
}
