import { type SQL, sql } from 'drizzle-orm';
import { columnsOf, commaList, type RowOf, selectList } from '../db/rows.js';
import { activityCounts, EVENT_COUNTERS, jobCountChanges, waitCounts } from '../db/schema/counts.js';
import { IN_WORKSPACE, statement } from '../db/statement.js';
import { epochOf, minuteOf, seconds, THIS_MINUTE } from '../db/time.js';
import { type Latency, latencyOf, type WaitBucket } from '../model/latency.js';
import { ACTIVITY_MINUTES, LATENCY_MINUTES } from '../model/time-windows.js';
import type { Scope } from './scope.js';

export interface ActivityPoint {
  /** In seconds since 1970. */
  start: number;
  enqueued: number;
  completed: number;
  failedAttempts: number;
  died: number;
}

/** Gives the figure for a type, or with null for all types. */
export type ByType<Figure> = (type: string | null) => Figure;

const FIRST_MINUTE = sql`${THIS_MINUTE} - ${seconds(60 * (ACTIVITY_MINUTES - 1))}`;
const events = columnsOf(activityCounts, 'events');
const summed = (counter: SQL): SQL<number> => sql`sum(${counter})::int`;

const POINT = {
  /** Null for the sums over all types. */
  type: sql<string | null>`${events.type}`,
  /** Null in one row, which is always there so that `firstMinute` is known. */
  minute: sql<number | null>`${epochOf(events.minute)}`,
  firstMinute: epochOf(FIRST_MINUTE),
  enqueued: summed(events.enqueues),
  completed: summed(events.completions),
  failedAttempts: summed(events.failedAttempts),
  died: summed(events.deaths),
};

const ACTIVITY = statement<RowOf<typeof POINT>>()(IN_WORKSPACE, ({ workspaceId }) => {
  const eventsIn = (table: typeof activityCounts | typeof jobCountChanges, minute: SQL): SQL => sql`
    SELECT ${table.type}, ${minute} AS minute, ${commaList(EVENT_COUNTERS.map((name) => table[name]))}
    FROM ${table} WHERE ${table.workspaceId} = ${workspaceId}`;
  return sql`
    SELECT ${selectList(POINT)}
    FROM (${eventsIn(activityCounts, sql`${activityCounts.minute}`)} UNION ALL ${eventsIn(jobCountChanges, minuteOf(jobCountChanges.at))}) events
    WHERE ${events.minute} >= ${FIRST_MINUTE} GROUP BY ROLLUP (${events.minute}, ${events.type})`;
});

export async function activity({ read, workspaceId }: Scope): Promise<ByType<ActivityPoint[]>> {
  const rows = await read(ACTIVITY({ workspaceId }));
  const first = rows[0]?.firstMinute ?? 0;
  const quiet = Array.from({ length: ACTIVITY_MINUTES }, (_, minute): ActivityPoint => {
    return {
      start: first + 60 * minute,
      enqueued: 0,
      completed: 0,
      failedAttempts: 0,
      died: 0,
    };
  });
  const rowsByType = Map.groupBy(rows, (row) => row.type);
  return (type) => {
    const points = [...quiet];
    for (const { minute, enqueued, completed, failedAttempts, died } of rowsByType.get(type) ?? []) {
      const place = minute === null ? -1 : (minute - first) / 60;
      const start = quiet[place]?.start;
      if (start) points[place] = { start, enqueued, completed, failedAttempts, died };
    }
    return points;
  };
}

const WAITS = statement<WaitBucket & { type: string }>()(
  IN_WORKSPACE,
  ({ workspaceId }) => sql`
    SELECT type, bucket, sum(jobs)::int AS jobs
    FROM (
      SELECT ${waitCounts.type}, ${waitCounts.minute}, ${waitCounts.bucket}, ${waitCounts.jobs}
      FROM ${waitCounts} WHERE ${waitCounts.workspaceId} = ${workspaceId}
      UNION ALL
      SELECT ${jobCountChanges.type}, ${minuteOf(jobCountChanges.at)}, unnest(${jobCountChanges.waits}), 1
      FROM ${jobCountChanges} WHERE ${jobCountChanges.workspaceId} = ${workspaceId}
    ) waits
    WHERE minute >= ${THIS_MINUTE} - ${seconds(60 * LATENCY_MINUTES)} GROUP BY type, bucket`,
);

export async function latency({ read, workspaceId }: Scope): Promise<ByType<Latency | null>> {
  const rows = await read(WAITS({ workspaceId }));
  const rowsByType = Map.groupBy(rows, (row) => row.type);
  return (type) => latencyOf(type === null ? rows : (rowsByType.get(type) ?? []));
}
