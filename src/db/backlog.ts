import { type SQL, sql } from 'drizzle-orm';
import { agentCountsOf, counts, countsOf, groupCountsOf } from './counts.js';
import { type FilterParameters, type FilterShape, hasOnly, matches, matchesTypeAndRank } from './filters.js';
import { ALL_RANKS, IS_ASSIGNED } from './schema/columns.js';
import { QUEUED_INDEX, queuedJobs } from './schema/queued-jobs.js';

/**
 * Where the queued jobs that match a filter are, for lists and bulk actions alike. A lane is a
 * stretch of one index that holds jobs of one priority in the order in which they fall due.
 */
export interface Backlog {
  /** One row for each lane, with its `rank`, and a `first_run_at` that none of its jobs comes before. */
  lanes: SQL;
  /** The condition for a matching job in `lane`. */
  inLane: SQL;
}

/** The condition for a job in the backlog index's `lane`, which is a row of the counts. */
export function inBacklogLane(workspaceId: SQL): SQL {
  return sql`${queuedJobs.workspaceId} = ${workspaceId} AND ${queuedJobs.type} = lane.type AND ${IS_ASSIGNED} = lane.assigned
    AND ${queuedJobs.rank} = lane.rank AND ${QUEUED_INDEX.backlog}`;
}

const BEGINNING = sql`'-infinity'::timestamptz`;

/** The groups of the counts, by `key`, that hold any job that the filter could match, and how many. */
function countedLanes(shape: FilterShape, given: FilterParameters, key: SQL): SQL {
  const byRetry = shape.awaitingRetry ? counts.awaitingRetry : sql`${counts.queued} - ${counts.awaitingRetry}`;
  const jobs = sql`sum(${shape.awaitingRetry === undefined ? counts.queued : byRetry})`;
  return sql`SELECT ${key}, ${jobs} AS jobs, ${shape.agent ? BEGINNING : sql`min(${counts.firstRunAt})`} AS first_run_at
    FROM ${shape.agent ? agentCountsOf(given.workspaceId, given.agent) : countsOf(given.workspaceId)}
    WHERE ${matchesTypeAndRank(counts, shape, given)} GROUP BY ${key} HAVING ${jobs} > 0`;
}

function chooseIndex(shape: FilterShape, given: FilterParameters): Backlog {
  const inIndex = (condition: SQL): SQL =>
    sql`${queuedJobs.workspaceId} = ${given.workspaceId} AND ${queuedJobs.rank} = lane.rank AND ${condition}`;
  const ranks = sql`SELECT rank, ${BEGINNING} AS first_run_at FROM unnest(${ALL_RANKS}) rank`;
  const typesAndRanks = countedLanes(shape, given, sql`${counts.type}, ${counts.rank}`);

  if (shape.incidentId) {
    return {
      lanes: ranks,
      inLane: inIndex(sql`${queuedJobs.incidentId} = ${given.incidentId} AND ${QUEUED_INDEX.byIncident}`),
    };
  }
  if (shape.workflowId) {
    return {
      lanes: ranks,
      inLane: inIndex(sql`${queuedJobs.workflowId} = ${given.workflowId} AND ${QUEUED_INDEX.byWorkflow}`),
    };
  }
  if (shape.signature) {
    return {
      lanes: ranks,
      inLane: inIndex(sql`${queuedJobs.signature} = ${given.signature} AND ${QUEUED_INDEX.bySignature}`),
    };
  }
  if (shape.awaitingRetry || shape.pattern) {
    return {
      lanes: typesAndRanks,
      inLane: inIndex(sql`${queuedJobs.type} = lane.type AND ${QUEUED_INDEX.awaitingRetry}`),
    };
  }
  if (shape.agent) {
    const ofAgent = sql`${queuedJobs.agent} = ${given.agent} AND ${queuedJobs.type} = lane.type AND ${QUEUED_INDEX.assigned}`;
    return { lanes: typesAndRanks, inLane: inIndex(ofAgent) };
  }
  const lanes = countedLanes(shape, given, sql`${counts.type}, ${counts.assigned}, ${counts.rank}`);
  return { lanes, inLane: inBacklogLane(given.workspaceId) };
}

export function backlogOf(shape: FilterShape, given: FilterParameters): Backlog {
  const { lanes, inLane } = chooseIndex(shape, given);
  return { lanes, inLane: sql`${inLane} AND ${matches(queuedJobs, shape, given)}` };
}

/** The `id`, `rank` and `run_at` of every matching queued job, in no order. */
export function matchingQueuedJobs(shape: FilterShape, given: FilterParameters): SQL {
  const { lanes, inLane } = backlogOf(shape, given);
  // OFFSET 0 keeps the planner from making a join of the lookup.
  return sql`(
    SELECT job.* FROM (${lanes}) lane,
    LATERAL (SELECT ${queuedJobs.id}, ${queuedJobs.rank}, ${queuedJobs.runAt} FROM ${queuedJobs} WHERE ${inLane} OFFSET 0) job
  ) matching`;
}

/** One row, with `count`. */
export function countQueued(shape: FilterShape, given: FilterParameters): SQL {
  // Every queued job that has a cause awaits a retry.
  if (shape.signature && shape.awaitingRetry !== false && hasOnly(shape, 'types', 'signature', 'awaitingRetry')) {
    return sql`
      SELECT sum(jobs)::int AS count FROM ${groupCountsOf(given.workspaceId, true, given.signature)}
      WHERE ${matchesTypeAndRank(counts, shape, given)}`;
  }
  return hasOnly(shape, 'types', 'priorities', 'agent', 'awaitingRetry')
    ? sql`SELECT sum(jobs)::int AS count FROM (${countedLanes(shape, given, counts.rank)}) lane`
    : sql`SELECT count(*)::int AS count FROM ${matchingQueuedJobs(shape, given)}`;
}
