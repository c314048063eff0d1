import { sql } from 'drizzle-orm';
import { factOf, joinFacts, type StoredJobRow, storedJobFields, toStoredJob } from '../db/job-fields.js';
import { assignments, selectList } from '../db/rows.js';
import { deadJobOutbox as outbox } from '../db/schema/dead-job-outbox.js';
import { deadJobs } from '../db/schema/dead-jobs.js';
import { jobs } from '../db/schema/jobs.js';
import { statement } from '../db/statement.js';
import { epochOf, milliseconds, NOW } from '../db/time.js';
import type { StoredJob } from '../model/job.js';
import type { WriteContext } from './write-context.js';

export const TAKEN_AT_ONCE: number = 100;
const FIRST_BACKOFF_MS = 60_000;
/** The backoff doubles this many times, to 16 minutes. */
const DOUBLINGS = 4;

const TAKE = statement<StoredJobRow>()({}, () => {
  const backoff = milliseconds(sql`(${FIRST_BACKOFF_MS} << least(${outbox.tries}, ${DOUBLINGS}))`);
  return sql`
    WITH due AS MATERIALIZED (
      SELECT ${outbox.jobId} FROM ${outbox} WHERE ${outbox.dueAt} <= ${NOW}
      ORDER BY ${outbox.dueAt} LIMIT ${TAKEN_AT_ONCE} FOR UPDATE SKIP LOCKED
    ),
    postponed AS (
      UPDATE ${outbox} SET ${assignments(outbox, { tries: sql`${outbox.tries} + 1`, dueAt: sql`${NOW} + ${backoff}` })}
      WHERE ${outbox.jobId} = ANY(ARRAY(TABLE due))
    )
    SELECT ${selectList(storedJobFields(deadJobs))} FROM ${deadJobs} ${joinFacts(deadJobs.id)}
    WHERE ${deadJobs.id} = ANY(ARRAY(TABLE due))`;
});

/** A dead job, and what tells it from another that is given its id after a failover. */
export interface Notice {
  job: StoredJob;
  jobId: string;
  enqueuedAt: number;
}

/**
 * Takes the dead jobs that the host has yet to hear of. Each comes back after a backoff unless it is
 * removed, for as long as the job is kept, so neither a crash nor a hook that fails loses it.
 */
export async function takeFromOutbox({ db }: WriteContext): Promise<Notice[]> {
  const rows = await db.maintenance.run(TAKE({}));
  return rows.map((row) => ({ job: toStoredJob(row), jobId: row.jobId, enqueuedAt: row.enqueuedAt }));
}

const REMOVE = statement()(
  { jobIds: 'bigint[]', enqueuedAts: 'float8[]' },
  ({ jobIds, enqueuedAts }) => sql`
    DELETE FROM ${outbox} WHERE ${outbox.jobId} = ANY(ARRAY(
      SELECT told.id FROM unnest(${jobIds}, ${enqueuedAts}) AS told (id, enqueued_at)
      WHERE ${epochOf(factOf(sql`told.id`, jobs.enqueuedAt))} = told.enqueued_at
    ))`,
);

export async function removeFromOutbox({ db }: WriteContext, told: Notice[]): Promise<void> {
  await db.maintenance.run(
    REMOVE({ jobIds: told.map(({ jobId }) => jobId), enqueuedAts: told.map(({ enqueuedAt }) => enqueuedAt) }),
  );
}
