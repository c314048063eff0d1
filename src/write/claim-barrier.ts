import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'drizzle-orm';
import type { Database } from '../db/database.js';
import { CLAIM_LOCK, isLockTimeout, lockTimeout } from '../db/locks.js';
import { statement } from '../db/statement.js';

const GIVES_UP_AFTER_MS = 60_000;
const LONGEST_PAUSE_MS = 1000;

/** New claims queue behind a wait for the lock, so each wait is kept short. */
const WAIT_MS = 50;

const LOCK = statement()({}, () => sql`SELECT pg_advisory_xact_lock(${CLAIM_LOCK})`);

/**
 * Resolves once every claim that is under way has ended. Call it after a pause or a limit has committed:
 * those claims may not have seen it, and all later ones do.
 */
export async function waitForClaims(db: Database, change: string): Promise<void> {
  const givesUpAt = performance.now() + GIVES_UP_AFTER_MS;
  for (let pauseMs = 10; performance.now() < givesUpAt; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    try {
      await db.writes.runBatch([lockTimeout(WAIT_MS), LOCK({})]);
      return;
    } catch (error) {
      if (!isLockTimeout(error)) throw error;
      await sleep(pauseMs);
    }
  }
  throw new Error(
    `${change} is stored and holds for new claims, but a claim that began earlier has not ended for a minute. A worker may be frozen.`,
  );
}
