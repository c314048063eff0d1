import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import { fromLimitsOf, PAUSE_IS_IN_FORCE, RATE_WINDOW_START } from '../db/eligibility.js';
import { DEAD_INDEX, deadJobs } from '../db/schema/dead-jobs.js';
import { FINISHED_INDEX, finishedJobs } from '../db/schema/finished-jobs.js';
import { jobs } from '../db/schema/jobs.js';
import { pauses } from '../db/schema/pauses.js';
import { limitedStarts } from '../db/schema/type-limits.js';
import { workers } from '../db/schema/workers.js';
import { type Statement, statement } from '../db/statement.js';
import { milliseconds, NOW } from '../db/time.js';
import { DEAD_RETENTION_MS, RETENTION_MS } from './retention.js';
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
  retentionMs: SQL,
): (values: object) => Statement<{ count: number }> {
  return statement<{ count: number }>()(
    {},
    () => sql`
      WITH old AS MATERIALIZED (
        SELECT ${table.id} FROM ${table} WHERE ${index} AND ${endedAt} < ${NOW} - ${milliseconds(retentionMs)}
        ORDER BY ${endedAt} LIMIT ${PRUNED_AT_ONCE} FOR UPDATE SKIP LOCKED
      ),
      locked AS MATERIALIZED (SELECT ${jobs.id} FROM ${jobs} WHERE ${jobs.id} = ANY(ARRAY(SELECT id FROM old)) FOR UPDATE SKIP LOCKED),
      deleted AS (DELETE FROM ${jobs} WHERE ${jobs.id} = ANY(ARRAY(SELECT id FROM locked)))
      SELECT count(*)::int AS count FROM locked`,
  );
}

const PRUNE_FINISHED = pruning(finishedJobs, finishedJobs.finishedAt, FINISHED_INDEX.byAge, RETENTION_MS);
const PRUNE_DEAD = pruning(deadJobs, deadJobs.failedAt, DEAD_INDEX.byAge, DEAD_RETENTION_MS);

/** Removes one batch of history, oldest first, and says whether more remains. */
export async function prune({ db }: WriteContext): Promise<boolean> {
  const results = await db.maintenance.runBatch([PRUNE_FINISHED({}), PRUNE_DEAD({})]);
  return results.flat().some(({ count }) => count === PRUNED_AT_ONCE);
}

const UNREAD_ROWS: [PgTable, SQL][] = [
  [workers, sql`${workers.leaseEndsAt} < ${NOW} - interval '10 minutes'`],
  [pauses, sql`NOT ${PAUSE_IS_IN_FORCE}`],
  // The minute's margin is for a claim that is reading its window just now.
  [
    limitedStarts,
    sql`${limitedStarts.at} < coalesce(${fromLimitsOf(sql`${limitedStarts.type}`, RATE_WINDOW_START)}, ${NOW}) - interval '1 minute'`,
  ],
];

const SWEEPS = UNREAD_ROWS.map(([table, isUnread]) =>
  statement()(
    {},
    () =>
      sql`DELETE FROM ${table} WHERE ctid = ANY(ARRAY(SELECT ctid FROM ${table} WHERE ${isUnread} FOR UPDATE SKIP LOCKED))`,
  ),
);

/** Removes the rows that no read looks at any more. */
export async function sweep({ db }: WriteContext): Promise<void> {
  await db.maintenance.runBatch(SWEEPS.map((each) => each({})));
}
