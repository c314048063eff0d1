import { sql } from 'drizzle-orm';
import { after, array } from '../db/statement.js';
import { STORED_JOB_COLUMNS, type StoredJobRow, toJob } from '../db/stored-job.js';
import type { StoredJob } from '../model/job.js';
import type { Store } from './store.js';

export const NOTICE_BATCH: number = 100;
const TRIES = 10;
const AGAIN_AFTER_MS = 60_000;

/**
 * Takes the dead jobs that the host has yet to hear of. A notice comes back after a minute unless it
 * is settled, so neither a crash nor a hook that fails once loses it.
 */
export async function takeDeathNotices({ db }: Store): Promise<StoredJob[]> {
  const rows = await db.upkeep.run<StoredJobRow>(sql`
    WITH due AS MATERIALIZED (
      SELECT job_id, tries FROM workqueue.death_notices WHERE due_at <= statement_timestamp()
      ORDER BY due_at LIMIT ${NOTICE_BATCH} FOR UPDATE SKIP LOCKED
    ),
    postponed AS (
      UPDATE workqueue.death_notices SET tries = tries + 1, due_at = ${after(AGAIN_AFTER_MS)}
      WHERE job_id = ANY(ARRAY(SELECT job_id FROM due WHERE tries + 1 < ${TRIES}))
    ),
    given_up AS (
      DELETE FROM workqueue.death_notices WHERE job_id = ANY(ARRAY(SELECT job_id FROM due WHERE tries + 1 >= ${TRIES}))
    )
    SELECT ${STORED_JOB_COLUMNS} FROM workqueue.jobs WHERE id = ANY(ARRAY(SELECT job_id FROM due))`);
  return rows.map(toJob<StoredJob>);
}

export async function settleDeathNotices({ db }: Store, jobIds: string[]): Promise<void> {
  await db.upkeep.run(sql`DELETE FROM workqueue.death_notices WHERE job_id = ANY(${array(jobIds, 'bigint')})`);
}
