import { type SQL, sql } from 'drizzle-orm';
import { inBacklogLane } from '../db/backlog.js';
import { bare, columnsOf, commaList, sameFor } from '../db/rows.js';
import { IS_ASSIGNED } from '../db/schema/columns.js';
import { jobCountChanges, jobCounts, LANE_STARTS, STATE_COUNTERS } from '../db/schema/counts.js';
import { isProcessingFrom, processingJobs } from '../db/schema/processing-jobs.js';
import { queuedJobs } from '../db/schema/queued-jobs.js';
import { addTo } from './totals.js';

// A job that enters a lane brings a change row with its own key, so the least of a lane's starts is right in any
// snapshot. Starts only move on here, to the first job that is still there. So in a lane that has no change rows,
// the start is the first job's own key.

const lane = columnsOf(jobCounts, 'lane');
const KEY = { workspaceId: lane.workspaceId, type: lane.type, assigned: lane.assigned, rank: lane.rank };

/** What follows `FROM` for the processing jobs of a row of the counts, from its start on. */
export function processingJobsOf(counted: Record<keyof typeof KEY | 'firstProcessingId', SQL>): SQL {
  return sql`${processingJobs} WHERE ${isProcessingFrom(counted.workspaceId, counted.type, counted.firstProcessingId)}
    AND ${IS_ASSIGNED} = ${counted.assigned} AND ${processingJobs.rank} = ${counted.rank}`;
}

/** Adds the CTE `changes` to the lanes' counts, and moves their starts on. */
export function addToLanes(): SQL {
  const change = columnsOf(jobCountChanges, 'changes');
  const byLane = sql`
    SELECT ${change.workspaceId}, ${change.type}, ${IS_ASSIGNED} AS assigned, ${change.rank},
      ${commaList(STATE_COUNTERS.map((name) => sql`sum(${change[name]}) AS ${bare(jobCounts[name])}`))},
      ${commaList(LANE_STARTS.map((name) => sql`min(${change[name]}) AS ${bare(jobCounts[name])}`))}
    FROM changes GROUP BY 1, 2, 3, 4`;
  const stored = sql`
    SELECT ${jobCounts.firstRunAt}, ${jobCounts.firstProcessingId} FROM ${jobCounts}
    WHERE ${jobCounts.workspaceId} = ${lane.workspaceId} AND ${jobCounts.type} = ${lane.type}
      AND ${jobCounts.assigned} = ${lane.assigned} AND ${jobCounts.rank} = ${lane.rank} OFFSET 0`;

  const start = sameFor(LANE_STARTS, (name) => sql`least(${lane[name]}, ${columnsOf(jobCounts, 'stored')[name]})`);
  const firstJob = {
    firstRunAt: sql`
      SELECT ${queuedJobs.runAt} FROM ${queuedJobs}
      WHERE ${inBacklogLane(lane.workspaceId)} AND ${queuedJobs.runAt} >= ${start.firstRunAt} ORDER BY 1 LIMIT 1`,
    firstProcessingId: sql`
      SELECT min(id) FROM (SELECT ${processingJobs.id} FROM ${processingJobsOf({ ...KEY, firstProcessingId: start.firstProcessingId })} OFFSET 0) job`,
  };
  return addTo(jobCounts, {
    key: KEY,
    sums: sameFor(STATE_COUNTERS, (name) => lane[name]),
    others: sameFor(LANE_STARTS, (name) => sql`min((${firstJob[name]}))`),
    keep: 'added',
    from: sql`(${byLane}) lane LEFT JOIN LATERAL (${stored}) stored ON true`,
  });
}

/** For a recount, which keeps the rollup away: sets each lane's start to its first job. */
export function mendStarts(): SQL {
  const laneOfJob = sql`workspace_id, type, ${IS_ASSIGNED} AS assigned, rank`;
  return addTo(jobCounts, {
    key: KEY,
    sums: sameFor(STATE_COUNTERS, () => sql`0`),
    others: sameFor(LANE_STARTS, (name) => sql`min(${lane[name]})`),
    keep: 'added',
    from: sql`(
      SELECT ${laneOfJob}, ${queuedJobs.runAt} AS first_run_at, NULL::bigint AS first_processing_id FROM ${queuedJobs}
      UNION ALL SELECT ${laneOfJob}, NULL, ${processingJobs.id} FROM ${processingJobs}
      UNION ALL SELECT ${commaList([jobCounts.workspaceId, jobCounts.type, jobCounts.assigned, jobCounts.rank])}, NULL, NULL FROM ${jobCounts}
    ) lane`,
  });
}
