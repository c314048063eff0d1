import { sql } from 'drizzle-orm';
import { INDEXED } from '../db/indexed.js';
import { sweepTotals } from './fold.js';
import type { Store } from './store.js';

const BATCH = 2000;

/** Removes one batch of history, oldest first, and says whether more remains. */
export async function prune({ db, settings }: Store): Promise<boolean> {
  const pruned = await db.upkeep.run(sql`
    DELETE FROM workqueue.jobs WHERE id = ANY(ARRAY(
      SELECT id FROM workqueue.jobs
      WHERE ${INDEXED.finished} AND finished_at < now() - ${settings.retentionMs}::float8 * interval '1 millisecond'
      ORDER BY finished_at LIMIT ${BATCH} FOR UPDATE SKIP LOCKED
    )) RETURNING 1`);
  return pruned.length === BATCH;
}

/** Removes the rows that no read looks at any more. */
export async function sweep({ db }: Store): Promise<void> {
  await db.upkeep.run(sql`
    DELETE FROM workqueue.workers WHERE id = ANY(ARRAY(
      SELECT id FROM workqueue.workers WHERE lease_ends_at < now() - interval '10 minutes' FOR UPDATE SKIP LOCKED
    ))`);
  await sweepTotals(db);
}
