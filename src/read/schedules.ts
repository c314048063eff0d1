import { sql } from 'drizzle-orm';
import { type RowOf, selectList } from '../db/rows.js';
import { schedules, uniqueKeyOfSchedule } from '../db/schema/schedules.js';
import { uniqueKeys } from '../db/schema/unique-keys.js';
import { IN_WORKSPACE, statement } from '../db/statement.js';
import type { Scope } from './scope.js';

const SCHEDULE = {
  workspaceId: schedules.workspaceId,
  key: schedules.key,
  type: schedules.type,
  everySeconds: sql<number | null>`${schedules.everyMs} / 1000`,
  cron: schedules.cron,
  timeZone: schedules.timeZone,
  nextRunAt: schedules.nextRunAt,
  /** Its job that is queued or processing. */
  jobId: sql<string | null>`(
    SELECT ${uniqueKeys.jobId} FROM ${uniqueKeys}
    WHERE ${uniqueKeys.workspaceId} = ${schedules.workspaceId} AND ${uniqueKeys.type} = ${schedules.type}
      AND ${uniqueKeys.uniqueKey} = ${uniqueKeyOfSchedule(schedules.key)}
  )`,
};

export type Schedule = RowOf<typeof SCHEDULE>;

const SCHEDULES = statement<Schedule>()(
  { ...IN_WORKSPACE, limit: 'int' },
  ({ workspaceId, limit }) => sql`
    SELECT ${selectList(SCHEDULE)} FROM ${schedules} WHERE ${schedules.workspaceId} = ${workspaceId}
    ORDER BY ${schedules.key} LIMIT ${limit}`,
);

export function schedulesOf({ read, workspaceId }: Scope, limit: number): Promise<Schedule[]> {
  return read(SCHEDULES({ workspaceId, limit }));
}
