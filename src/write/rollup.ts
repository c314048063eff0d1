import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import { incidentsGained, joinIncidentTotal, netByIncident } from '../db/counts.js';
import type { Database } from '../db/database.js';
import { ROLLUP_LOCK } from '../db/locks.js';
import { columnsOf, sameFor } from '../db/rows.js';
import {
  activityCounts,
  agentCounts,
  BACKLOG_COUNTERS,
  dueCountChanges,
  dueCounts,
  EVENT_COUNTERS,
  jobCountChanges,
  jobCounts,
  STATE_COUNTERS,
  trendCounts,
  waitCounts,
} from '../db/schema/counts.js';
import { affectedIncidents, failureGroupChanges, failureGroups } from '../db/schema/failure-groups.js';
import { statement } from '../db/statement.js';
import { minuteOf, NOW, seconds, sliceOf } from '../db/time.js';
import { ACTIVITY_MINUTES, LATENCY_MINUTES, TREND_SECONDS } from '../model/time-windows.js';
import { addToLanes, advanceLaggingStarts, processingJobsOf } from './lane-starts.js';
import { addTo } from './totals.js';

const ROWS_AT_ONCE = 10_000;

/**
 * One process rolls up at a time, so totals need no lock order, and whoever finds the lock taken has nothing to do.
 * The lock has a statement of its own, so that the next one sees all that the last holder did.
 */
const TRY_LOCK = statement()(
  {},
  () => sql`SELECT set_config('workqueue.has_rollup_lock', pg_try_advisory_xact_lock(${ROLLUP_LOCK})::text, true)`,
);
const HAS_LOCK = sql`(SELECT current_setting('workqueue.has_rollup_lock')::boolean)`;

/** Nothing else updates or deletes these rows, so their place in the table can stand for a key. */
function take(changes: PgTable): SQL {
  return sql`DELETE FROM ${changes}
    WHERE ctid = ANY(ARRAY(SELECT ctid FROM ${changes} WHERE ${HAS_LOCK} LIMIT ${ROWS_AT_ONCE})) RETURNING *`;
}

const ROLL_UP = statement<{ rows: number }>()({}, () => {
  const change = columnsOf(jobCountChanges, 'changes');
  const { workspaceId, type, agent, rank } = change;
  const minute = minuteOf(change.at);
  const due = columnsOf(dueCountChanges, 'due_changes');
  const group = columnsOf(failureGroupChanges, 'by_incident');
  const groupKey = { workspaceId: group.workspaceId, isRetrying: group.isRetrying, signature: group.signature };
  return sql`
    WITH changes AS (${take(jobCountChanges)}),
    lanes AS (${addToLanes()}),
    agents AS (${addTo(agentCounts, {
      key: { workspaceId, agent, type, rank },
      sums: sameFor(BACKLOG_COUNTERS, (name) => change[name]),
      from: sql`changes WHERE ${agent} <> ''`,
    })}),
    activity AS (${addTo(activityCounts, {
      key: { workspaceId, minute, type },
      sums: sameFor(EVENT_COUNTERS, (name) => change[name]),
      from: sql`changes`,
    })}),
    waits AS (${addTo(waitCounts, {
      key: { workspaceId, minute, type, bucket: sql`bucket` },
      sums: { jobs: sql`1` },
      from: sql`changes, unnest(${change.waits}) bucket`,
    })}),
    trend AS (${addTo(trendCounts, {
      key: { workspaceId, type, slice: sliceOf(change.at) },
      sums: { queued: change.queued },
      others: { firstAt: sql`min(${change.at})` },
      keep: 'least',
      from: sql`changes WHERE ${change.queued} <> 0`,
    })}),

    due_changes AS (${take(dueCountChanges)}),
    due AS (${addTo(dueCounts, {
      key: { workspaceId: due.workspaceId, type: due.type, minute: due.minute },
      sums: { jobs: due.jobs },
      from: sql`due_changes`,
    })}),

    group_changes AS (${take(failureGroupChanges)}),
    by_incident AS MATERIALIZED (${netByIncident(sql`group_changes`)}),
    incidents AS (${addTo(affectedIncidents, {
      key: { ...groupKey, incidentId: group.incidentId },
      sums: { jobs: group.jobs },
      others: { lastFailedAt: sql`max(${group.lastFailedAt})` },
      from: sql`by_incident WHERE ${group.incidentId} IS NOT NULL`,
    })}),
    groups AS (${addTo(failureGroups, {
      key: groupKey,
      sums: { jobs: group.jobs, incidents: incidentsGained(group) },
      others: { type: sql`max(${group.type})` },
      from: sql`by_incident ${joinIncidentTotal(group)}`,
    })})

    SELECT greatest((SELECT count(*) FROM changes), (SELECT count(*) FROM due_changes), (SELECT count(*) FROM group_changes))::int AS rows`;
});

/** Moves one batch of changes into the totals, and says whether more may be waiting. */
export async function rollUp(db: Database): Promise<boolean> {
  const [, [taken]] = await db.maintenance.runBatch([TRY_LOCK({}), ROLL_UP({})]);
  return taken?.rows === ROWS_AT_ONCE;
}

const allZero = (counters: SQLWrapper[]): SQL =>
  sql.join(
    counters.map((counter) => sql`${counter} = 0`),
    sql` AND `,
  );
/** A window starts at a whole minute or slice, so it reaches up to a minute further back than its length. */
const isOutside = (time: SQLWrapper, windowSeconds: number): SQL =>
  sql`${time} < ${NOW} - ${seconds(windowSeconds + 60)}`;

const UNREAD_TOTALS: [PgTable, SQL][] = [
  // Processing jobs have no counter, but they need their lane's start.
  [
    jobCounts,
    sql`CASE WHEN ${allZero(STATE_COUNTERS.map((name) => jobCounts[name]))}
      THEN NOT EXISTS (SELECT FROM ${processingJobsOf(columnsOf(jobCounts, 'job_counts'))} OFFSET 0) END`,
  ],
  [agentCounts, allZero(BACKLOG_COUNTERS.map((name) => agentCounts[name]))],
  [dueCounts, allZero([dueCounts.jobs])],
  [failureGroups, allZero([failureGroups.jobs, failureGroups.incidents])],
  [affectedIncidents, allZero([affectedIncidents.jobs])],
  [activityCounts, isOutside(activityCounts.minute, 60 * ACTIVITY_MINUTES)],
  [waitCounts, isOutside(waitCounts.minute, 60 * LATENCY_MINUTES)],
  [trendCounts, isOutside(trendCounts.slice, TREND_SECONDS)],
];

const SWEEPS = UNREAD_TOTALS.map(([table, isUnread]) =>
  statement()({}, () => sql`DELETE FROM ${table} WHERE ${HAS_LOCK} AND ${isUnread}`),
);

const ADVANCE_STARTS = statement()({}, () => advanceLaggingStarts(HAS_LOCK));

export const SWEEP_MS: number = 60_000;

/** Removes the totals that are zero, or older than any read looks, and brings every lane's start up to date. */
export async function sweepTotals(db: Database): Promise<void> {
  await db.maintenance.runBatch([TRY_LOCK({}), ...SWEEPS.map((sweep) => sweep({})), ADVANCE_STARTS({})]);
}
