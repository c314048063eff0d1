import { type SQL, sql } from 'drizzle-orm';
import { lockTimeout, ROLLUP_LOCK } from '../db/locks.js';
import { activityCounts, waitCounts } from '../db/schema/counts.js';
import { DEAD_INDEX, deadJobs } from '../db/schema/dead-jobs.js';
import { DERIVED_TABLES } from '../db/schema/derived-tables.js';
import { FINISHED_INDEX, finishedJobs } from '../db/schema/finished-jobs.js';
import { jobs } from '../db/schema/jobs.js';
import { pauses } from '../db/schema/pauses.js';
import { PROCESSING_INDEX, processingJobs } from '../db/schema/processing-jobs.js';
import { QUEUED_INDEX, queuedJobs } from '../db/schema/queued-jobs.js';
import { schedules } from '../db/schema/schedules.js';
import { workers } from '../db/schema/workers.js';
import { IN_WORKSPACE, statement } from '../db/statement.js';
import { abort } from './abort.js';
import { BULK_WAIT_MS } from './lock-waits.js';
import { pause } from './pauses.js';
import type { WriteContext } from './write-context.js';

const DELETED_AT_ONCE = 5000;
/** A round may find nothing to delete and then a new job, but not this often in a row. */
const FRUITLESS_ROUNDS = 20;

function jobIdsOf(workspaceId: SQL): SQL {
  const indexes = [
    [queuedJobs, QUEUED_INDEX.backlog],
    [processingJobs, PROCESSING_INDEX],
    [deadJobs, DEAD_INDEX.byWorkspace],
    [finishedJobs, FINISHED_INDEX.byType],
  ] as const;
  const inEachState = indexes.map(
    ([table, index]) => sql`SELECT ${table.id} FROM ${table} WHERE ${index} AND ${table.workspaceId} = ${workspaceId}`,
  );
  return sql.join(inEachState, sql` UNION ALL `);
}

const FIND_RUNNING = statement<{ id: string }>()(
  IN_WORKSPACE,
  ({ workspaceId }) =>
    sql`SELECT ${processingJobs.id} FROM ${processingJobs} WHERE ${PROCESSING_INDEX} AND ${processingJobs.workspaceId} = ${workspaceId}`,
);

/** The trigger on `jobs` deletes each job's state, history and key. */
const DELETE_JOBS = statement<{ count: number }>()(
  IN_WORKSPACE,
  ({ workspaceId }) => sql`
    WITH deleted AS (DELETE FROM ${jobs} WHERE ${jobs.id} = ANY(ARRAY(${jobIdsOf(workspaceId)} LIMIT ${DELETED_AT_ONCE})) RETURNING 1)
    SELECT count(*)::int AS count FROM deleted`,
);

const DELETE_SCHEDULES = statement()(
  IN_WORKSPACE,
  ({ workspaceId }) => sql`DELETE FROM ${schedules} WHERE ${schedules.workspaceId} = ${workspaceId}`,
);

const LOCK_ROLLUP = statement()({}, () => sql`SELECT pg_advisory_xact_lock(${ROLLUP_LOCK})`);

const OTHER_TABLES = [...DERIVED_TABLES, activityCounts, waitCounts, pauses, workers];

/** Counts may go only in a snapshot in which the workspace has no job. A job that commits later brings its own. */
const DELETE_THE_REST = statement<{ isEmpty: boolean }>()(IN_WORKSPACE, ({ workspaceId }) => {
  const deletes = OTHER_TABLES.map(
    (table, index) =>
      sql`deleted_${index} AS (DELETE FROM ${table} WHERE ${table.workspaceId} = ${workspaceId} AND (TABLE is_empty))`,
  );
  return sql`
    WITH is_empty AS MATERIALIZED (SELECT NOT EXISTS (${jobIdsOf(workspaceId)}) AS "isEmpty"), ${sql.join(deletes, sql`, `)}
    TABLE is_empty`;
});

/** Removes all that is stored of a workspace, in batches, and gives the number of its jobs. */
export async function deleteWorkspace(context: WriteContext, workspaceId: string): Promise<number> {
  const { db, lockWaits } = context;
  const given = { workspaceId };
  // First nothing more is started or scheduled, and what runs is told to stop.
  await pause(context, { workspaceId, reason: 'The workspace is being deleted' });
  await db.writes.run(DELETE_SCHEDULES(given));
  await abort(context, { workspaceId, jobIds: (await db.writes.run(FIND_RUNNING(given))).map(({ id }) => id) });

  let deleted = 0;
  for (let fruitless = 0; fruitless < FRUITLESS_ROUNDS;) {
    const [, [batch]] = await lockWaits.untilUnlocked(
      (ms) => db.writes.runBatch([lockTimeout(ms), DELETE_JOBS(given)]),
      BULK_WAIT_MS,
    );
    deleted += batch?.count ?? 0;
    if (batch?.count === DELETED_AT_ONCE) continue;
    const [, [rest]] = await db.writes.runBatch([LOCK_ROLLUP({}), DELETE_THE_REST(given)]);
    if (rest?.isEmpty) return deleted;
    fruitless = batch?.count ? 0 : fruitless + 1;
  }
  throw new Error('deleteWorkspace: some of its jobs have a state but no row in workqueue.jobs. Delete those by hand.');
}
