import { sql } from 'drizzle-orm';
import { minuteOf, THIS_MINUTE } from '../db/counts.js';
import { template } from '../db/statement.js';
import { type Latency, latencyOf, type WaitBucket } from '../model/latency.js';
import type { InWorkspace, Scope } from './scope.js';

export interface ActivityPoint {
  start: string;
  enqueued: number;
  completed: number;
  failedAttempts: number;
  died: number;
}

/** Gives the figure for a type, or with null for all types. */
export type ByType<Figure> = (type: string | null) => Figure;

const MINUTES = 60;
const FIRST_MINUTE = sql`${THIS_MINUTE} - ${sql.raw(`interval '${MINUTES - 1} minutes'`)}`;
const EVENTS = sql`enqueued, completed, failed_attempts, died`;

/** The rows without a type are the sums over all types. The one without a minute either is always there, to tell the time. */
const ACTIVITY = template<InWorkspace>(
  ({ workspaceId }) => sql`
    SELECT type, date_part('epoch', coalesce(minute, ${FIRST_MINUTE})) AS seconds, minute IS NULL AS "isClock",
      sum(enqueued)::int AS enqueued, sum(completed)::int AS completed, sum(failed_attempts)::int AS "failedAttempts", sum(died)::int AS died
    FROM (
      SELECT type, minute, ${EVENTS} FROM workqueue.activity_totals WHERE workspace_id = ${workspaceId}
      UNION ALL
      SELECT type, ${minuteOf(sql`at`)}, ${EVENTS} FROM workqueue.count_changes WHERE workspace_id = ${workspaceId}
    ) events
    WHERE minute >= ${FIRST_MINUTE} GROUP BY ROLLUP (minute, type)`,
);

export async function activity({ pool, workspaceId }: Scope): Promise<ByType<ActivityPoint[]>> {
  type Row = Omit<ActivityPoint, 'start'> & { type: string | null; seconds: number; isClock: boolean };
  const rows = await pool.run<Row>(ACTIVITY({ workspaceId }));
  const first = (rows.find(({ isClock }) => isClock) as Row).seconds;
  const starts = Array.from({ length: MINUTES }, (_, minute) => new Date((first + 60 * minute) * 1000).toISOString());
  return (type) => {
    const points = starts.map((start) => ({ start, enqueued: 0, completed: 0, failedAttempts: 0, died: 0 }));
    for (const row of rows) {
      const point = row.type === type && !row.isClock && points[(row.seconds - first) / 60];
      if (point)
        Object.assign(point, {
          enqueued: row.enqueued,
          completed: row.completed,
          failedAttempts: row.failedAttempts,
          died: row.died,
        });
    }
    return points;
  };
}

const WAITS = template<InWorkspace>(
  ({ workspaceId }) => sql`
    SELECT type, bucket, sum(jobs)::int AS jobs
    FROM (
      SELECT type, minute, bucket, jobs FROM workqueue.wait_totals WHERE workspace_id = ${workspaceId}
      UNION ALL
      SELECT type, ${minuteOf(sql`at`)}, unnest(waits), 1 FROM workqueue.count_changes WHERE workspace_id = ${workspaceId}
    ) waits
    WHERE minute >= ${THIS_MINUTE} - interval '15 minutes' GROUP BY type, bucket`,
);

export async function latency({ pool, workspaceId }: Scope): Promise<ByType<Latency | null>> {
  const rows = await pool.run<WaitBucket & { type: string }>(WAITS({ workspaceId }));
  return (type) => latencyOf(rows.filter((row) => type === null || row.type === type));
}
