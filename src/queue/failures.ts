import { sql } from 'drizzle-orm';
import type { Pool } from '../db/pool.js';
import { after, template } from '../db/statement.js';
import { causeOf } from '../errors/signature.js';
import type { Claim } from '../model/job.js';
import { retryDelayMs } from '../model/settings.js';
import { type Fence, fenceOf, RELEASE, stillHeld } from './fence.js';
import type { Store } from './store.js';
import { ANY_TYPE } from './wake-ups.js';

export interface Failure extends Claim {
  type: string;
  /** Already safe to store. */
  error: string;
  isFinal: boolean;
}

const FAIL = template<Fence & { failures: string; notifiesHost: boolean }>(
  (values) => sql`
    WITH failed AS (
      UPDATE workqueue.jobs SET failures = failures + 1, ${RELEASE},
        (state, last_error, signature, pattern, run_at, finished_at) = (
          SELECT CASE WHEN delay IS NULL THEN 'dead' ELSE 'queued' END::workqueue.job_state,
            error, failure.signature, failure.pattern, coalesce(${after(sql`delay`)}, run_at),
            CASE WHEN delay IS NULL THEN clock_timestamp() END
          FROM jsonb_to_record(${values.failures}::jsonb -> id::text) AS failure (error text, delay float8, signature text, pattern text)
        )
      WHERE ${stillHeld(values)} RETURNING id, state
    )
    INSERT INTO workqueue.death_notices (job_id, due_at)
    SELECT id, statement_timestamp() FROM failed WHERE state = 'dead' AND ${values.notifiesHost}::boolean`,
);

/** Spends each attempt: the job backs off, or is dead if that was its last. */
export async function failIfStillHeld(store: Store, pool: Pool, failures: Failure[]): Promise<void> {
  if (failures.length === 0) return;
  const byId = failures.map(({ jobId, type, attempts, error, isFinal }) => [
    jobId,
    { error, ...(isFinal ? causeOf(type, error) : { delay: retryDelayMs(store.settings, type, attempts) }) },
  ]);
  const notifiesHost = store.settings.onJobDead !== undefined;
  await pool.run(FAIL({ ...fenceOf(failures), failures: JSON.stringify(Object.fromEntries(byId)), notifiesHost }));
}

const REQUEUE = template<Fence>(
  (fence) => sql`
    UPDATE workqueue.jobs SET state = 'queued', max_attempts = max_attempts + 1, ${RELEASE} WHERE ${stillHeld(fence)}`,
);

/** An interrupted job keeps its place in line and gains an attempt, so that a deploy never kills a job. */
export async function requeueIfStillHeld(store: Store, claims: Claim[]): Promise<void> {
  if (claims.length === 0) return;
  await store.db.claims.run(REQUEUE(fenceOf(claims)));
  store.wakeUps.announce(ANY_TYPE);
}
