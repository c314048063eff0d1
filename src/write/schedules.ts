import { sql } from 'drizzle-orm';
import { isLockTimeout, lockTimeout } from '../db/locks.js';
import { assignments, columnsOf, insertFrom } from '../db/rows.js';
import { schedules, uniqueKeyOfSchedule } from '../db/schema/schedules.js';
import { byShape, type Statement, statement } from '../db/statement.js';
import { milliseconds, NOW, secondsSince, textOf } from '../db/time.js';
import { type CronRule, nextCronTime } from '../model/cron.js';
import type { CheckedSchedule } from '../validation/new-job.js';
import { JOB_LISTS, listsOf, rowsOf } from './enqueue.js';
import { INSERT_NEW_JOBS, NEXT_JOB_ID, takeUniqueKeys } from './insert-jobs.js';
import { ANY_TYPE } from './notifier.js';
import type { WriteContext } from './write-context.js';

const FIRED_AT_ONCE = 500;
const SCHEDULE_KEY = { workspaceId: 'text', key: 'text' } as const;

type Fired = { enqueued: number; fired: number; nextInMs: number | null };

/**
 * Enqueues a job for one schedule, or for any, that is due. The job's unique key keeps a schedule from overlapping
 * itself. One that has missed a whole interval starts again from now. A cron schedule is fired only if `cronTimes`,
 * which is keyed by time zone and expression, has its next time.
 */
const fire = byShape((which: 'one' | 'any') =>
  statement<Fired>()({ ...SCHEDULE_KEY, cronTimes: 'jsonb' }, ({ workspaceId, key, cronTimes }) => {
    const every = milliseconds(schedules.everyMs);
    const nextRunAt = sql`coalesce(
      ${every} + CASE WHEN ${schedules.nextRunAt} + ${every} > ${NOW} THEN ${schedules.nextRunAt} ELSE ${NOW} END,
      (${cronTimes} ->> (${schedules.timeZone} || ' ' || ${schedules.cron}))::timestamptz
    )`;
    const isChosen =
      which === 'one' ? sql`${schedules.workspaceId} = ${workspaceId} AND ${schedules.key} = ${key}` : sql`true`;
    return sql`
      WITH fired AS (
        UPDATE ${schedules} SET ${assignments(schedules, { nextRunAt })}
        WHERE ctid = ANY(ARRAY(
          SELECT ctid FROM ${schedules} WHERE ${schedules.nextRunAt} <= ${NOW} AND ${nextRunAt} > ${NOW} AND ${isChosen}
          ORDER BY ${schedules.nextRunAt} LIMIT ${FIRED_AT_ONCE} FOR UPDATE SKIP LOCKED
        )) RETURNING *
      ),
      numbered AS MATERIALIZED (SELECT *, ${NEXT_JOB_ID} AS id, ${uniqueKeyOfSchedule(sql`key`)} AS unique_key, ${NOW} AS run_at, NULL AS traceparent FROM fired),
      ${takeUniqueKeys('numbered', 'new_jobs')},
      ${INSERT_NEW_JOBS}
      SELECT (SELECT count(*) FROM new_jobs)::int AS enqueued, (SELECT count(*) FROM fired)::int AS fired, (
        SELECT -1000 * ${secondsSince(schedules.nextRunAt)} FROM ${schedules}
        WHERE ${schedules.nextRunAt} > ${NOW} ORDER BY ${schedules.nextRunAt} LIMIT 1
      ) AS "nextInMs"`;
  }),
);

const FIND_DUE_CRON_RULES = statement<CronRule & { now: string }>()(
  {},
  () => sql`
    SELECT DISTINCT cron, time_zone AS "timeZone", ${textOf(NOW)} AS now FROM (
      SELECT ${schedules.cron}, ${schedules.timeZone} FROM ${schedules}
      WHERE ${schedules.nextRunAt} <= ${NOW} AND ${schedules.cron} IS NOT NULL ORDER BY ${schedules.nextRunAt} LIMIT ${FIRED_AT_ONCE}
    ) due`,
);

/** The next time of each cron schedule that is due, which SQL cannot work out. */
async function nextCronTimes({ db, settings }: WriteContext): Promise<Record<string, Date | null>> {
  const times: Record<string, Date | null> = {};
  for (const rule of await db.maintenance.run(FIND_DUE_CRON_RULES({}))) {
    try {
      times[`${rule.timeZone} ${rule.cron}`] = nextCronTime(rule, new Date(rule.now));
    } catch (error) {
      // This process's Node may be too old to know a time zone. The other schedules go on.
      settings.log.error('could not work out the next time of a cron schedule', error);
    }
  }
  return times;
}

const FIND_DUE = statement<{ workspaceId: string; key: string }>()(
  {},
  () => sql`
    SELECT ${schedules.workspaceId} AS "workspaceId", ${schedules.key} FROM ${schedules}
    WHERE ${schedules.nextRunAt} <= ${NOW} ORDER BY ${schedules.nextRunAt} LIMIT ${FIRED_AT_ONCE}`,
);

const PUT_OFF = statement()(
  SCHEDULE_KEY,
  ({ workspaceId, key }) => sql`
    UPDATE ${schedules} SET ${assignments(schedules, { nextRunAt: sql`${NOW} + interval '1 second'` })}
    WHERE ${schedules.workspaceId} = ${workspaceId} AND ${schedules.key} = ${key} AND ${schedules.nextRunAt} <= ${NOW}`,
);

/** How long a firing waits for a unique key that an open transaction has taken. */
const KEY_WAIT_MS = 50;

/** Gives nothing if it met such a key. */
async function tryToFire({ db, notifier }: WriteContext, firing: Statement<Fired>): Promise<Fired | undefined> {
  try {
    const [, [result]] = await db.maintenance.runBatch([lockTimeout(KEY_WAIT_MS), firing]);
    if (result?.enqueued) notifier.announce(ANY_TYPE);
    return result;
  } catch (error) {
    if (!isLockTimeout(error)) throw error;
    return undefined;
  }
}

/** Fires what is due, and gives the time until it is worth looking again. */
export async function fireSchedules(context: WriteContext): Promise<number> {
  const cronTimes = JSON.stringify(await nextCronTimes(context));
  const result = await tryToFire(context, fire('any')({ workspaceId: null, key: null, cronTimes }));
  // The statement cannot see the times that it has just set.
  if (result) return result.fired ? 0 : (result.nextInMs ?? Infinity);

  // One at a time, so that only the schedule whose key is held has to wait.
  for (const due of await context.db.maintenance.run(FIND_DUE({}))) {
    if (!(await tryToFire(context, fire('one')({ ...due, cronTimes })))) await context.db.maintenance.run(PUT_OFF(due));
  }
  return KEY_WAIT_MS;
}

const TIMING = { everyMs: 'float8', cron: 'text', timeZone: 'text', firstRunAt: 'timestamptz' } as const;

/** Setting a schedule again keeps its rhythm, so every process may set it when it starts. */
const SET = statement()({ ...JOB_LISTS, ...TIMING, key: 'text' }, (given) => {
  const [earlier, later] = [columnsOf(schedules, 'earlier'), columnsOf(schedules, 'excluded')];
  const { key, everyMs, cron, timeZone, firstRunAt } = given;
  const row = {
    ...columnsOf(schedules, 'given'),
    key,
    everyMs,
    cron,
    timeZone,
    nextRunAt: sql`coalesce(${firstRunAt}, ${NOW})`,
  };
  const nextRunAt = sql`CASE
    WHEN ${earlier.everyMs} IS NOT NULL AND ${later.everyMs} IS NOT NULL
      THEN ${earlier.nextRunAt} + ${milliseconds(sql`(${later.everyMs} - ${earlier.everyMs})`)}
    WHEN ${earlier.cron} = ${later.cron} AND ${earlier.timeZone} = ${later.timeZone} THEN ${earlier.nextRunAt}
    ELSE ${later.nextRunAt} END`;
  return sql`
    ${insertFrom(schedules, row, 'earlier')} FROM ${rowsOf(given)}
    ON CONFLICT (workspace_id, key) DO UPDATE SET ${assignments(schedules, { ...later, nextRunAt })}`;
});

const READ_CLOCK = statement<{ now: string }>()({}, () => sql`SELECT ${textOf(NOW)} AS now`);

async function firstCronTime({ db }: WriteContext, rule: CronRule): Promise<string | undefined> {
  const [clock] = await db.writes.run(READ_CLOCK({}));
  return clock && nextCronTime(rule, new Date(clock.now))?.toISOString();
}

export async function schedule(context: WriteContext, given: CheckedSchedule): Promise<void> {
  const { workspaceId, key, everyMs, cron } = given;
  const rule = cron === undefined ? undefined : { cron, timeZone: given.timeZone ?? 'UTC' };
  const timing = { everyMs, cron, timeZone: rule?.timeZone, firstRunAt: rule && (await firstCronTime(context, rule)) };
  await context.lockWaits.untilUnlocked((ms) =>
    context.db.writes.runBatch([
      lockTimeout(ms),
      SET({ ...listsOf([given], context.settings), ...timing, key }),
      fire('one')({ workspaceId, key, cronTimes: null }),
    ]),
  );
  context.notifier.announce(given.type);
  await context.rollup.noteWrite(1);
}

const UNSCHEDULE = statement()(
  SCHEDULE_KEY,
  ({ workspaceId, key }) =>
    sql`DELETE FROM ${schedules} WHERE ${schedules.workspaceId} = ${workspaceId} AND ${schedules.key} = ${key} RETURNING 1`,
);

export async function unschedule({ db }: WriteContext, workspaceId: string, key: string): Promise<number> {
  return (await db.writes.run(UNSCHEDULE({ workspaceId, key }))).length;
}
