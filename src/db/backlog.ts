import { type SQL, sql } from 'drizzle-orm';
import type { QueuedJobFilter } from '../model/filters.js';
import { RANKS } from '../model/priority.js';
import { agentCounts, counts } from './counts.js';
import { hasOnly, matches } from './filters.js';
import { INDEXED, IS_ASSIGNED } from './indexed.js';
import { array } from './statement.js';

/**
 * Where the queued jobs that match a filter are, for lists and bulk actions alike. A lane is a
 * stretch of one index that holds jobs of one priority in the order in which they fall due.
 */
export interface Backlog {
  /** One row for each lane, with its `priority`. */
  lanes: SQL;
  /** The condition for a matching job in `lane`. */
  inLane: SQL;
}

/** In the backlog index, for a `lane` from the counts. */
export const IN_BACKLOG_LANE: SQL = sql`type = lane.type AND ${IS_ASSIGNED} = lane.assigned AND ${INDEXED.backlog}`;

function countedLanes(workspaceId: string, filter: QueuedJobFilter, key: SQL): SQL {
  const { types, priorities, agent, awaitingRetry } = filter;
  const retrying = awaitingRetry ? sql`awaiting_retry` : sql`queued - awaiting_retry`;
  const jobs = sql`sum(${awaitingRetry === undefined ? sql`queued` : retrying})`;
  return sql`SELECT ${key}, ${jobs} AS jobs
    FROM ${agent === undefined ? counts(workspaceId) : agentCounts(workspaceId, agent)}
    WHERE ${matches({ types, priorities })} GROUP BY ${key} HAVING ${jobs} > 0`;
}

function chooseIndex(workspaceId: string, filter: QueuedJobFilter): [lanes: SQL, index: SQL] {
  const { incidentId, workflowId, agent, awaitingRetry } = filter;
  const tiers = sql`SELECT priority FROM unnest(${array(RANKS, 'int')}) priority`;
  if (incidentId !== undefined) return [tiers, sql`incident_id = ${incidentId} AND ${INDEXED.queuedByIncident}`];
  if (workflowId !== undefined) return [tiers, sql`workflow_id = ${workflowId} AND ${INDEXED.queuedByWorkflow}`];
  if (!awaitingRetry && agent === undefined) {
    return [countedLanes(workspaceId, filter, sql`type, assigned, priority`), IN_BACKLOG_LANE];
  }
  const index = awaitingRetry ? INDEXED.awaitingRetry : sql`agent = ${agent} AND ${INDEXED.assigned}`;
  return [countedLanes(workspaceId, filter, sql`type, priority`), sql`type = lane.type AND ${index}`];
}

export function backlogOf(workspaceId: string, filter: QueuedJobFilter): Backlog {
  const [lanes, index] = chooseIndex(workspaceId, filter);
  return {
    lanes,
    inLane: sql`workspace_id = ${workspaceId} AND priority = lane.priority AND ${index} AND ${matches(filter)}`,
  };
}

/** The `id`, `priority` and `run_at` of every matching queued job, in no order. */
export function queuedJobs(workspaceId: string, filter: QueuedJobFilter): SQL {
  const { lanes, inLane } = backlogOf(workspaceId, filter);
  // OFFSET 0 keeps the planner from flattening the probe into a join.
  return sql`(
    SELECT job.* FROM (${lanes}) lane, LATERAL (SELECT id, priority, run_at FROM workqueue.jobs WHERE ${inLane} OFFSET 0) job
  ) queued`;
}

/** One row, with `count`. */
export function countQueued(workspaceId: string, filter: QueuedJobFilter): SQL {
  return hasOnly(filter, 'types', 'priorities', 'agent', 'awaitingRetry')
    ? sql`SELECT coalesce(sum(jobs), 0)::int AS count FROM (${countedLanes(workspaceId, filter, sql`priority`)}) lane`
    : sql`SELECT count(*)::int AS count FROM ${queuedJobs(workspaceId, filter)}`;
}
