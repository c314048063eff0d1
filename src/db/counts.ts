import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { bare, columnsOf, commaList } from './rows.js';
import { IS_ASSIGNED } from './schema/columns.js';
import {
  agentCounts,
  BACKLOG_COUNTERS,
  jobCountChanges,
  jobCounts,
  LANE_STARTS,
  STATE_COUNTERS,
} from './schema/counts.js';
import { affectedIncidents, failureGroupChanges, failureGroups } from './schema/failure-groups.js';

// A count is its rolled-up total plus the changes that are not rolled up yet, so it is exact in any snapshot.

/** The columns of the rows that `countsOf` and `agentCountsOf` give. */
export const counts = columnsOf(jobCounts, 'counts');

/** The condition for a row of one workspace, or of any. */
export function isIn(column: SQLWrapper, workspaceId: SQL | 'all'): SQL {
  return workspaceId === 'all' ? sql`true` : sql`${column} = ${workspaceId}`;
}

/** Rows by workspace, type, assigned and rank. Their counters are to be summed, and the least of their starts taken. */
export function countsOf(workspaceId: SQL | 'all'): SQL {
  const counters = commaList([...STATE_COUNTERS, ...LANE_STARTS].map((name) => bare(jobCounts[name])));
  return sql`(
    SELECT ${jobCounts.workspaceId}, ${jobCounts.type}, ${jobCounts.assigned}, ${jobCounts.rank}, ${counters},
      ${jobCounts.isStartExact}
    FROM ${jobCounts} WHERE ${isIn(jobCounts.workspaceId, workspaceId)}
    UNION ALL
    SELECT ${jobCountChanges.workspaceId}, ${jobCountChanges.type}, ${IS_ASSIGNED}, ${jobCountChanges.rank}, ${counters}, false
    FROM ${jobCountChanges} WHERE ${isIn(jobCountChanges.workspaceId, workspaceId)}
  ) counts`;
}

/** Rows to sum for the queued jobs that are assigned to one agent, by type and rank. */
export function agentCountsOf(workspaceId: SQL, agent: SQL): SQL {
  const rowsOf = (table: typeof agentCounts | typeof jobCountChanges): SQL => sql`
    SELECT ${table.type}, ${table.rank}, ${commaList(BACKLOG_COUNTERS.map((name) => table[name]))}
    FROM ${table} WHERE ${table.workspaceId} = ${workspaceId} AND ${table.agent} = ${agent}`;
  return sql`(${rowsOf(agentCounts)} UNION ALL ${rowsOf(jobCountChanges)}) counts`;
}

/** Rows to sum for the dead or the retrying jobs of one cause, with their `type`. */
export function groupCountsOf(workspaceId: SQL, isRetrying: boolean, signature: SQL): SQL {
  const rowsOf = (table: typeof failureGroups | typeof failureGroupChanges): SQL => sql`
    SELECT ${table.type}, ${table.jobs} FROM ${table}
    WHERE ${table.workspaceId} = ${workspaceId} AND ${table.isRetrying} = ${sql.raw(String(isRetrying))} AND ${table.signature} = ${signature}`;
  return sql`(${rowsOf(failureGroups)} UNION ALL ${rowsOf(failureGroupChanges)}) counts`;
}

/** Sums rows of `failure_group_changes` to one for each incident of each group. They keep their columns. */
export function netByIncident(changes: SQL): SQL {
  const { workspaceId, isRetrying, signature, type, incidentId, jobs, lastFailedAt } = failureGroupChanges;
  const key = commaList([workspaceId, isRetrying, signature, type, incidentId].map(bare));
  return sql`SELECT ${key}, sum(${bare(jobs)}) AS ${bare(jobs)}, max(${bare(lastFailedAt)}) AS ${bare(lastFailedAt)}
    FROM ${changes} GROUP BY ${key}`;
}

/** The columns of a row of changes to one incident of one failure group. */
type IncidentChange = Record<'workspaceId' | 'isRetrying' | 'signature' | 'incidentId' | 'jobs', SQLWrapper>;

/** Joins, as `total`, the rolled-up row that the change is to, if there is one. */
export function joinIncidentTotal(change: IncidentChange): SQL {
  return sql`LEFT JOIN LATERAL (
    SELECT ${affectedIncidents.jobs}, ${affectedIncidents.lastFailedAt} FROM ${affectedIncidents}
    WHERE ${affectedIncidents.workspaceId} = ${change.workspaceId} AND ${affectedIncidents.isRetrying} = ${change.isRetrying}
      AND ${affectedIncidents.signature} = ${change.signature} AND ${affectedIncidents.incidentId} = ${change.incidentId}
    OFFSET 0
  ) total ON true`;
}

/** After that join: 1 if the change gives the group an incident, -1 if it takes the incident's last job, and else 0. */
export function incidentsGained(change: IncidentChange): SQL {
  return sql`CASE WHEN ${change.incidentId} IS NULL THEN 0
    ELSE (coalesce(total.jobs, 0) + ${change.jobs} > 0)::int - (coalesce(total.jobs, 0) > 0)::int END`;
}
