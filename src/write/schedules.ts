import { sql } from 'drizzle-orm';
import { assignments, columnsOf, insertFrom } from '../db/rows.js';
import { schedules } from '../db/schema/schedules.js';
import { byShape, statement } from '../db/statement.js';
import { milliseconds, NOW, secondsSince } from '../db/time.js';
import type { CheckedSchedule } from '../validation/new-job.js';
import { JOB_LISTS, listsOf, rowsOf } from './enqueue.js';
import { INSERT_NEW_JOBS, NEXT_JOB_ID, takeUniqueKeys } from './insert-jobs.js';
import { ANY_TYPE } from './notifier.js';
import type { WriteContext } from './write-context.js';

const FIRED_AT_ONCE = 500;
const SCHEDULE_KEY = { workspaceId: 'text', key: 'text' } as const;

type Fired = { enqueued: number; fired: number; nextInMs: number | null };

/**
 * Enqueues a job for one schedule, or for any, that is due. The job's unique key keeps a schedule from
 * overlapping itself, and one that has missed a whole interval starts again from now.
 */
const fire = byShape((which: 'one' | 'any') =>
  statement<Fired>()(SCHEDULE_KEY, ({ workspaceId, key }) => {
    const every = milliseconds(schedules.everyMs);
    const nextRunAt = sql`${every} + CASE WHEN ${schedules.nextRunAt} + ${every} > ${NOW} THEN ${schedules.nextRunAt} ELSE ${NOW} END`;
    const isChosen =
      which === 'one' ? sql`${schedules.workspaceId} = ${workspaceId} AND ${schedules.key} = ${key}` : sql`true`;
    return sql`
      WITH fired AS (
        UPDATE ${schedules} SET ${assignments(schedules, { nextRunAt })}
        WHERE ctid = ANY(ARRAY(
          SELECT ctid FROM ${schedules} WHERE ${schedules.nextRunAt} <= ${NOW} AND ${isChosen}
          ORDER BY ${schedules.nextRunAt} LIMIT ${FIRED_AT_ONCE} FOR UPDATE SKIP LOCKED
        )) RETURNING *
      ),
      numbered AS MATERIALIZED (SELECT *, ${NEXT_JOB_ID} AS id, 'schedule:' || key AS unique_key, ${NOW} AS run_at FROM fired),
      ${takeUniqueKeys('numbered', 'new_jobs')},
      ${INSERT_NEW_JOBS}
      SELECT (SELECT count(*) FROM new_jobs)::int AS enqueued, (SELECT count(*) FROM fired)::int AS fired, (
        SELECT -1000 * ${secondsSince(schedules.nextRunAt)} FROM ${schedules}
        WHERE ${schedules.nextRunAt} > ${NOW} ORDER BY ${schedules.nextRunAt} LIMIT 1
      ) AS "nextInMs"`;
  }),
);

/** Fires what is due, and gives the time until it is worth looking again. */
export async function fireSchedules({ db, notifier }: WriteContext): Promise<number> {
  const [result] = await db.maintenance.run(fire('any')({ workspaceId: null, key: null }));
  if (result?.enqueued) notifier.announce(ANY_TYPE);
  // The statement cannot see the times that it has just set.
  return result?.fired ? 0 : (result?.nextInMs ?? Infinity);
}

/** Setting a schedule again keeps its rhythm, so every process may set it when it starts. */
const SET = statement()({ ...JOB_LISTS, key: 'text', everyMs: 'float8' }, (given) => {
  const [earlier, later] = [columnsOf(schedules, 'earlier'), columnsOf(schedules, 'excluded')];
  const row = {
    ...columnsOf(schedules, 'given'),
    key: given.key,
    everyMs: given.everyMs,
    cron: sql`NULL`,
    timeZone: sql`NULL`,
    nextRunAt: NOW,
  };
  const nextRunAt = sql`${earlier.nextRunAt} + ${milliseconds(sql`(${later.everyMs} - ${earlier.everyMs})`)}`;
  return sql`
    ${insertFrom(schedules, row, 'earlier')} FROM ${rowsOf(given)}
    ON CONFLICT (workspace_id, key) DO UPDATE SET ${assignments(schedules, { ...later, nextRunAt })}`;
});

export async function schedule(
  { db, settings, notifier, rollup }: WriteContext,
  given: CheckedSchedule,
): Promise<void> {
  const { key, everyMs } = given;
  await db.writes.runBatch([SET({ ...listsOf([given], settings), key, everyMs }), fire('one')(given)]);
  notifier.announce(given.type);
  rollup.noteWrite(1);
}

const UNSCHEDULE = statement()(
  SCHEDULE_KEY,
  ({ workspaceId, key }) =>
    sql`DELETE FROM ${schedules} WHERE ${schedules.workspaceId} = ${workspaceId} AND ${schedules.key} = ${key} RETURNING 1`,
);

export async function unschedule({ db }: WriteContext, workspaceId: string, key: string): Promise<number> {
  return (await db.writes.run(UNSCHEDULE({ workspaceId, key }))).length;
}
