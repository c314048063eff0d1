import { sql } from 'drizzle-orm';
import type { Database } from '../db/database.js';
import { retryForAMinute } from '../db/lock-retries.js';
import { CLAIM_LOCK, lockTimeout } from '../db/locks.js';
import { statement } from '../db/statement.js';

const FIRST_PAUSE_MS = 10;
const LONGEST_PAUSE_MS = 1000;

/** New claims queue behind a wait for the lock, so each wait is kept short. */
const WAIT_MS = 50;

const LOCK = statement()({}, () => sql`SELECT pg_advisory_xact_lock(${CLAIM_LOCK})`);

/**
 * Resolves once every claim that is under way has ended. Call it after a pause or a limit has committed:
 * those claims may not have seen it, and all later ones do.
 */
export function waitForClaims(db: Database, change: string): Promise<void> {
  return retryForAMinute(() => db.writes.runBatch([lockTimeout(WAIT_MS), LOCK({})]), {
    pauseMsAfter: (tryNumber) => Math.min(FIRST_PAUSE_MS * 2 ** tryNumber, LONGEST_PAUSE_MS),
    failure: `${change} is stored and holds for new claims, but a claim that began earlier has not ended for a minute. A worker may be frozen.`,
  });
}
