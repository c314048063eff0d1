import { type SQL, sql } from 'drizzle-orm';
import { counts } from '../db/counts.js';
import { hasOnly, isSearch, matches } from '../db/filters.js';
import { INDEXED } from '../db/indexed.js';
import { array } from '../db/statement.js';
import type { DeadJobFilter } from '../model/filters.js';
import { readCount } from './count.js';
import { LISTED_COLUMNS, type ListedJob } from './listed-job.js';
import type { Scope } from './scope.js';
import { type Walk, type Window, walk } from './window.js';

/** A lane is a stretch of one index that holds dead jobs in the order in which they died. */
interface Lanes {
  keys: readonly string[];
  /** The condition for a job in the lane whose key is `lane.key`. */
  index: SQL;
}

function byIncident(incidentIds: readonly string[]): Lanes {
  return { keys: incidentIds, index: sql`incident_id = lane.key AND ${INDEXED.deadByIncident}` };
}

function lanesOf({ incidentId, workflowId, retried, signature, types }: DeadJobFilter): Lanes {
  if (incidentId !== undefined) return byIncident([incidentId]);
  if (retried) return { keys: [''], index: INDEXED.retried };
  if (workflowId !== undefined)
    return { keys: [workflowId], index: sql`workflow_id = lane.key AND ${INDEXED.deadByWorkflow}` };
  if (signature !== undefined)
    return { keys: [signature], index: sql`signature = lane.key AND ${INDEXED.deadBySignature}` };
  if (types) return { keys: [...new Set(types)], index: sql`type = lane.key AND ${INDEXED.deadByType}` };
  return { keys: [''], index: INDEXED.dead };
}

/** Selects `columns` in each lane. `rest` goes on from the lane's condition. */
function inEachLane(workspaceId: string, { keys, index }: Lanes, columns: SQL, rest: SQL): SQL {
  return sql`unnest(${array(keys, 'text')}) AS lane (key),
    LATERAL (SELECT ${columns} FROM workqueue.jobs WHERE workspace_id = ${workspaceId} AND ${index} AND ${rest}) job`;
}

function newestFirst(window: Window): Walk & { head: SQL } {
  const { bounds, order } = walk(sql`finished_at`, window.isBackwards, window);
  return { bounds, order, head: sql`${bounds} ORDER BY ${order} LIMIT ${window.limit}` };
}

export function deadJobsIn({ pool, workspaceId }: Scope, filter: DeadJobFilter, window: Window): Promise<ListedJob[]> {
  const lanes = lanesOf(filter);
  const { head, order } = newestFirst(window);
  const heads = (columns: SQL): SQL => inEachLane(workspaceId, lanes, columns, sql`${matches(filter)} AND ${head}`);
  if (lanes.keys.length === 1) return pool.run(sql`SELECT job.* FROM ${heads(LISTED_COLUMNS)}`, isSearch(filter));
  return pool.run(
    sql`
    SELECT ${LISTED_COLUMNS} FROM workqueue.jobs
    WHERE id = ANY(ARRAY(SELECT id FROM ${heads(sql`id, finished_at`)} ORDER BY ${order} LIMIT ${window.limit}))
    ORDER BY ${order}`,
    isSearch(filter),
  );
}

export function countDeadJobs(scope: Scope, filter: DeadJobFilter): Promise<number> {
  const { workspaceId } = scope;
  const { types, retried, signature } = filter;
  if (hasOnly(filter, 'types', 'retried')) {
    const dead = retried === undefined ? sql`dead` : retried ? sql`dead - unretried` : sql`unretried`;
    return readCount(
      scope,
      sql`SELECT sum(${dead})::int AS count FROM ${counts(workspaceId)} WHERE ${matches({ types })}`,
    );
  }
  if (hasOnly(filter, 'types', 'signature')) {
    return readCount(
      scope,
      sql`SELECT job_count AS count FROM workqueue.failure_groups
        WHERE workspace_id = ${workspaceId} AND signature = ${signature} AND ${matches({ types })}`,
    );
  }
  const counted = inEachLane(workspaceId, lanesOf(filter), sql`count(*)`, matches(filter));
  return readCount(scope, sql`SELECT sum(job.count)::int AS count FROM ${counted}`, isSearch(filter));
}

/** The same window of each incident's dead jobs, in one statement. */
export function deadJobsOfIncidents(
  { pool, workspaceId }: Scope,
  incidentIds: readonly string[],
  window: Window,
): Promise<ListedJob[]> {
  return pool.run(
    sql`SELECT job.* FROM ${inEachLane(workspaceId, byIncident(incidentIds), LISTED_COLUMNS, newestFirst(window).head)}`,
  );
}

/** In the order of `incidentIds`. */
export async function countDeadJobsOfIncidents(
  { pool, workspaceId }: Scope,
  incidentIds: readonly string[],
): Promise<number[]> {
  const counted = inEachLane(workspaceId, byIncident(incidentIds), sql`count(*)::int`, sql`true`);
  return (await pool.run<{ count: number }>(sql`SELECT job.count FROM ${counted}`)).map(({ count }) => count);
}
