import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { DEAD_INDEX, deadJobs } from '../db/schema/dead-jobs.js';
import { FINISHED_INDEX, finishedJobs } from '../db/schema/finished-jobs.js';
import { jobs } from '../db/schema/jobs.js';
import { workers } from '../db/schema/workers.js';
import { type Statement, statement } from '../db/statement.js';
import { milliseconds, NOW } from '../db/time.js';
import { sweepTotals } from './rollup.js';
import type { WriteContext } from './write-context.js';

const PRUNED_AT_ONCE = 2000;

/**
 * Deletes from `jobs`, whose trigger removes the rest. The state's row is locked as well as the facts, so that a
 * job that is being resumed or retried is left alone.
 */
function pruning(
  table: typeof deadJobs | typeof finishedJobs,
  endedAt: SQLWrapper,
  index: SQL,
): (values: { retentionMs: number }) => Statement<{ count: number }> {
  return statement<{ count: number }>()(
    { retentionMs: 'float8' },
    ({ retentionMs }) => sql`
      WITH old AS MATERIALIZED (
        SELECT ${table.id} FROM ${table} WHERE ${index} AND ${endedAt} < ${NOW} - ${milliseconds(retentionMs)}
        ORDER BY ${endedAt} LIMIT ${PRUNED_AT_ONCE} FOR UPDATE SKIP LOCKED
      ),
      locked AS MATERIALIZED (SELECT ${jobs.id} FROM ${jobs} WHERE ${jobs.id} = ANY(ARRAY(SELECT id FROM old)) FOR UPDATE SKIP LOCKED),
      deleted AS (DELETE FROM ${jobs} WHERE ${jobs.id} = ANY(ARRAY(SELECT id FROM locked)))
      SELECT count(*)::int AS count FROM locked`,
  );
}

const PRUNE_FINISHED = pruning(finishedJobs, finishedJobs.finishedAt, FINISHED_INDEX.byAge);
const PRUNE_DEAD = pruning(deadJobs, deadJobs.failedAt, DEAD_INDEX.byAge);

/** Removes one batch of history, oldest first, and says whether more remains. */
export async function prune({ db, settings }: WriteContext): Promise<boolean> {
  const results = await db.maintenance.runBatch([PRUNE_FINISHED(settings), PRUNE_DEAD(settings)]);
  return results.flat().some(({ count }) => count === PRUNED_AT_ONCE);
}

const SWEEP_WORKERS = statement()(
  {},
  () => sql`
    DELETE FROM ${workers} WHERE ${workers.id} = ANY(ARRAY(
      SELECT ${workers.id} FROM ${workers} WHERE ${workers.leaseEndsAt} < ${NOW} - interval '10 minutes' FOR UPDATE SKIP LOCKED
    ))`,
);

/** Removes the rows that no read looks at any more. */
export async function sweep({ db }: WriteContext): Promise<void> {
  await db.maintenance.run(SWEEP_WORKERS({}));
  await sweepTotals(db);
}
