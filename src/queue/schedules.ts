import { type SQL, sql } from 'drizzle-orm';
import { template } from '../db/statement.js';
import type { CheckedSchedule } from '../model/new-job.js';
import { type Columns, columnsOf, rowsOf, UNLESS_KEY_IS_TAKEN, WORK_COLUMNS } from './enqueue.js';
import type { Store } from './store.js';
import { ANY_TYPE } from './wake-ups.js';

const EVERY = sql`every_ms * interval '1 millisecond'`;

/**
 * Enqueues a job for each chosen schedule that is due. The job's unique key keeps a schedule from
 * overlapping itself, and one that has missed a whole interval starts again from now.
 */
function fire(chosen: SQL): SQL {
  return sql`
    WITH fired AS (
      UPDATE workqueue.schedules SET next_run_at = ${EVERY} +
        CASE WHEN next_run_at + ${EVERY} > statement_timestamp() THEN next_run_at ELSE statement_timestamp() END
      WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM workqueue.schedules WHERE next_run_at <= statement_timestamp() AND ${chosen}
        ORDER BY next_run_at LIMIT 500 FOR UPDATE SKIP LOCKED
      )) RETURNING *
    ),
    inserted AS (
      INSERT INTO workqueue.jobs (${WORK_COLUMNS}, unique_key, enqueued_at, run_at)
      SELECT ${WORK_COLUMNS}, 'schedule:' || key, statement_timestamp(), statement_timestamp() FROM fired
      ${UNLESS_KEY_IS_TAKEN} RETURNING 1
    )
    SELECT (SELECT count(*) FROM inserted)::int AS enqueued, (SELECT count(*) FROM fired)::int AS fired,
      (SELECT date_part('epoch', next_run_at - statement_timestamp()) * 1000 FROM workqueue.schedules
        WHERE next_run_at > statement_timestamp() ORDER BY next_run_at LIMIT 1) AS "nextInMs"`;
}

type Fired = { enqueued: number; fired: number; nextInMs: number | null };

const FIRE_ALL = template(() => fire(sql`true`))({});

/** Fires what is due, and gives the time until it is worth looking again. */
export async function fireSchedules(store: Store): Promise<number> {
  const [{ enqueued, fired, nextInMs }] = (await store.db.upkeep.run<Fired>(FIRE_ALL)) as [Fired];
  if (enqueued > 0) store.wakeUps.announce(ANY_TYPE);
  // The statement cannot see the times that it has just set.
  return fired > 0 ? 0 : (nextInMs ?? Infinity);
}

/** Setting a schedule again keeps its rhythm, so every process may set it when it starts. */
const SET = template<Columns & { key: string; everyMs: number }>(
  (values) => sql`
    INSERT INTO workqueue.schedules AS earlier (${WORK_COLUMNS}, key, every_ms, next_run_at)
    SELECT ${WORK_COLUMNS}, ${values.key}::text, ${values.everyMs}::float8, statement_timestamp() FROM ${rowsOf(values)}
    ON CONFLICT (workspace_id, key) DO UPDATE
      SET (${WORK_COLUMNS}, every_ms) = (SELECT ${WORK_COLUMNS}, every_ms FROM (SELECT excluded.*) later),
        next_run_at = earlier.next_run_at + (excluded.every_ms - earlier.every_ms) * interval '1 millisecond'`,
);

export async function schedule(store: Store, given: CheckedSchedule): Promise<void> {
  const { workspaceId, key, everyMs, type } = given;
  await store.db.writes.run(
    SET({ ...columnsOf(store, [given]), key, everyMs }),
    fire(sql`workspace_id = ${workspaceId} AND key = ${key}`),
  );
  store.wakeUps.announce(type);
  store.folder.noteWrite(1);
}

export async function unschedule({ db }: Store, workspaceId: string, key: string): Promise<number> {
  const removed = await db.writes.run(
    sql`DELETE FROM workqueue.schedules WHERE workspace_id = ${workspaceId} AND key = ${key} RETURNING 1`,
  );
  return removed.length;
}
