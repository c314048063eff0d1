import { sql } from 'drizzle-orm';
import { joinFacts, type StoredJobRow, storedJobFields, toStoredJob } from '../db/job-fields.js';
import { assignments, selectList } from '../db/rows.js';
import { deadJobOutbox as outbox } from '../db/schema/dead-job-outbox.js';
import { deadJobs } from '../db/schema/dead-jobs.js';
import { statement } from '../db/statement.js';
import { milliseconds, NOW } from '../db/time.js';
import type { StoredJob } from '../model/job.js';
import type { WriteContext } from './write-context.js';

export const TAKEN_AT_ONCE: number = 100;
const TRIES = 10;
const AGAIN_AFTER_MS = 60_000;

const TAKE = statement<StoredJobRow>()(
  {},
  () => sql`
    WITH due AS MATERIALIZED (
      SELECT ${outbox.jobId}, ${outbox.tries} FROM ${outbox} WHERE ${outbox.dueAt} <= ${NOW}
      ORDER BY ${outbox.dueAt} LIMIT ${TAKEN_AT_ONCE} FOR UPDATE SKIP LOCKED
    ),
    postponed AS (
      UPDATE ${outbox} SET ${assignments(outbox, { tries: sql`${outbox.tries} + 1`, dueAt: sql`${NOW} + ${milliseconds(AGAIN_AFTER_MS)}` })}
      WHERE ${outbox.jobId} = ANY(ARRAY(SELECT job_id FROM due WHERE tries + 1 < ${TRIES}))
    ),
    given_up AS (DELETE FROM ${outbox} WHERE ${outbox.jobId} = ANY(ARRAY(SELECT job_id FROM due WHERE tries + 1 >= ${TRIES})))
    SELECT ${selectList(storedJobFields(deadJobs))} FROM ${deadJobs} ${joinFacts(deadJobs.id)}
    WHERE ${deadJobs.id} = ANY(ARRAY(SELECT job_id FROM due))`,
);

/**
 * Takes the dead jobs that the host has yet to hear of. Each comes back after a minute unless it is
 * removed, so neither a crash nor a hook that fails once loses it.
 */
export async function takeFromOutbox({ db }: WriteContext): Promise<StoredJob[]> {
  return (await db.maintenance.run(TAKE({}))).map(toStoredJob);
}

const REMOVE = statement()(
  { jobIds: 'bigint[]' },
  ({ jobIds }) => sql`DELETE FROM ${outbox} WHERE ${outbox.jobId} = ANY(${jobIds})`,
);

export async function removeFromOutbox({ db }: WriteContext, jobIds: string[]): Promise<void> {
  await db.maintenance.run(REMOVE({ jobIds }));
}
