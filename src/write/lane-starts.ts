import { type SQL, sql } from 'drizzle-orm';
import { inBacklogLane } from '../db/backlog.js';
import { assignments, bare, columnsOf, commaList, sameFor } from '../db/rows.js';
import { IS_ASSIGNED } from '../db/schema/columns.js';
import { jobCountChanges, jobCounts, LANE_STARTS, STATE_COUNTERS } from '../db/schema/counts.js';
import { isProcessingFrom, processingJobs } from '../db/schema/processing-jobs.js';
import { queuedJobs } from '../db/schema/queued-jobs.js';
import { addTo } from './totals.js';

// A job that enters a lane brings a change row with its own key, so the least of a lane's starts is right in any
// snapshot. Starts only move on here, to the first job that is still there.

/** Moving a start on takes a look at the jobs. Over thousands of workspaces, that would be a look for each job claimed. */
const LANES_TO_ADVANCE = 100;

type Starts = Record<(typeof LANE_STARTS)[number], SQL>;

const lane = columnsOf(jobCounts, 'lane');
const KEY = { workspaceId: lane.workspaceId, type: lane.type, assigned: lane.assigned, rank: lane.rank };

/** What follows `FROM` for the processing jobs of a row of the counts, from its start on. */
export function processingJobsOf(counted: Record<keyof typeof KEY | 'firstProcessingId', SQL>): SQL {
  return sql`${processingJobs} WHERE ${isProcessingFrom(counted.workspaceId, counted.type, counted.firstProcessingId)}
    AND ${IS_ASSIGNED} = ${counted.assigned} AND ${processingJobs.rank} = ${counted.rank}`;
}

/** The keys of the first jobs in `lane`, none of which comes before `start`. */
function firstJobsFrom({ firstRunAt, firstProcessingId }: Starts): Starts {
  return {
    firstRunAt: sql`(
      SELECT ${queuedJobs.runAt} FROM ${queuedJobs}
      WHERE ${inBacklogLane(lane.workspaceId)} AND ${queuedJobs.runAt} >= ${firstRunAt} ORDER BY 1 LIMIT 1
    )`,
    firstProcessingId: sql`(
      SELECT min(id) FROM (SELECT ${processingJobs.id} FROM ${processingJobsOf({ ...KEY, firstProcessingId })} OFFSET 0) job
    )`,
  };
}

/** Adds the CTE `changes` to the lanes' counts, and moves on the starts of those in which the most has happened. */
export function addToLanes(): SQL {
  const change = columnsOf(jobCountChanges, 'changes');
  const byLane = sql`
    SELECT ${change.workspaceId}, ${change.type}, ${IS_ASSIGNED} AS assigned, ${change.rank},
      ${commaList(STATE_COUNTERS.map((name) => sql`sum(${change[name]}) AS ${bare(jobCounts[name])}`))},
      ${commaList(LANE_STARTS.map((name) => sql`min(${change[name]}) AS ${bare(jobCounts[name])}`))},
      row_number() OVER (ORDER BY sum(abs(${change.queued}) + abs(${change.completed})) DESC) <= ${LANES_TO_ADVANCE} AS is_busy
    FROM changes GROUP BY 1, 2, 3, 4`;
  const stored = sql`
    SELECT ${jobCounts.firstRunAt}, ${jobCounts.firstProcessingId} FROM ${jobCounts}
    WHERE ${jobCounts.workspaceId} = ${lane.workspaceId} AND ${jobCounts.type} = ${lane.type}
      AND ${jobCounts.assigned} = ${lane.assigned} AND ${jobCounts.rank} = ${lane.rank} OFFSET 0`;

  const start = sameFor(LANE_STARTS, (name) => sql`least(${lane[name]}, ${columnsOf(jobCounts, 'stored')[name]})`);
  const firstJobs = firstJobsFrom(start);
  return addTo(jobCounts, {
    key: KEY,
    sums: sameFor(STATE_COUNTERS, (name) => lane[name]),
    others: {
      ...sameFor(
        LANE_STARTS,
        (name) => sql`min(CASE WHEN lane.is_busy THEN ${firstJobs[name]} ELSE ${start[name]} END)`,
      ),
      isStartExact: sql`bool_and(lane.is_busy)`,
    },
    keep: 'added',
    from: sql`(${byLane}) lane LEFT JOIN LATERAL (${stored}) stored ON true`,
  });
}

/** For the sweep: moves on the starts that rollups have left behind. */
export function advanceLaggingStarts(hasRollupLock: SQL): SQL {
  return sql`
    UPDATE ${jobCounts} lane SET ${assignments(jobCounts, { ...firstJobsFrom(lane), isStartExact: sql`true` })}
    WHERE ${hasRollupLock} AND ${lane.isStartExact} IS NOT TRUE`;
}

/** For a recount, which keeps the rollup away: sets each lane's start to its first job. */
export function mendStarts(): SQL {
  const laneOfJob = sql`workspace_id, type, ${IS_ASSIGNED} AS assigned, rank`;
  return addTo(jobCounts, {
    key: KEY,
    sums: sameFor(STATE_COUNTERS, () => sql`0`),
    others: { ...sameFor(LANE_STARTS, (name) => sql`min(${lane[name]})`), isStartExact: sql`true` },
    keep: 'added',
    from: sql`(
      SELECT ${laneOfJob}, ${queuedJobs.runAt} AS first_run_at, NULL::bigint AS first_processing_id FROM ${queuedJobs}
      UNION ALL SELECT ${laneOfJob}, NULL, ${processingJobs.id} FROM ${processingJobs}
      UNION ALL SELECT ${commaList([jobCounts.workspaceId, jobCounts.type, jobCounts.assigned, jobCounts.rank])}, NULL, NULL FROM ${jobCounts}
    ) lane`,
  });
}
