import { type SQL, sql } from 'drizzle-orm';
import { counts, countsOf, groupCountsOf } from '../db/counts.js';
import { type FilterParameters, type FilterShape, hasOnly, matches, matchesTypeAndRank } from '../db/filters.js';
import { bare, selectList } from '../db/rows.js';
import { DEAD_INDEX, deadJobs } from '../db/schema/dead-jobs.js';
import { statement } from '../db/statement.js';
import type { DeadJobFilter } from '../validation/filters.js';
import { filteredCount } from './count.js';
import { DEAD_JOB, type DeadJob } from './listed-job.js';
import type { Scope } from './scope.js';
import { filteredList, type ListParameters, type ListRead, type ListShape, type Window, walk } from './window.js';

/** A lane is a stretch of one index that holds dead jobs in the order in which they died. */
interface Lanes {
  /** An array with the key of each lane. */
  keys: SQL;
  /** The condition for a job in the lane whose key is `lane.key`. */
  inLane: SQL;
}

function byIncident(keys: SQL): Lanes {
  return { keys, inLane: sql`${deadJobs.incidentId} = lane.key AND ${DEAD_INDEX.byIncident}` };
}

function lanesOf(shape: FilterShape, given: FilterParameters): Lanes {
  const one = (inLane: SQL): Lanes => ({ keys: sql`ARRAY['']`, inLane });
  if (shape.incidentId) return byIncident(sql`ARRAY[${given.incidentId}]`);
  if (shape.retried) return one(DEAD_INDEX.retried);
  if (shape.workflowId) return one(sql`${deadJobs.workflowId} = ${given.workflowId} AND ${DEAD_INDEX.byWorkflow}`);
  if (shape.signature) return one(sql`${deadJobs.signature} = ${given.signature} AND ${DEAD_INDEX.bySignature}`);
  if (shape.types) return { keys: given.types, inLane: sql`${deadJobs.type} = lane.key AND ${DEAD_INDEX.byType}` };
  return one(DEAD_INDEX.byWorkspace);
}

/** Selects `columns` in each lane, as `job`. `rest` goes on from the lane's condition. */
function inEachLane(workspaceId: SQL, { keys, inLane }: Lanes, columns: SQL, rest: SQL): SQL {
  return sql`unnest(${keys}) AS lane (key),
    LATERAL (SELECT ${columns} FROM ${deadJobs} WHERE ${deadJobs.workspaceId} = ${workspaceId} AND ${inLane} AND ${rest}) job`;
}

/** The window of each lane, newest first. */
function headsOf(lanes: Lanes, columns: SQL, shape: ListShape, given: ListParameters): { heads: SQL; order: SQL } {
  const { bounds, order } = walk(bare(deadJobs.failedAt), shape.isBackwards, shape, given);
  const head = sql`${matches(deadJobs, shape.filter, given)} AND ${bounds} ORDER BY ${order} LIMIT ${given.limit}`;
  return { heads: inEachLane(given.workspaceId, lanes, columns, head), order };
}

export const deadJobsIn: ListRead<DeadJob> = filteredList((shape, given) => {
  const lanes = lanesOf(shape.filter, given);
  if (lanes.keys !== given.types)
    return sql`SELECT job.* FROM ${headsOf(lanes, selectList(DEAD_JOB), shape, given).heads}`;
  // Several lanes are merged by their keys alone, and only the jobs that make the page are read whole.
  const { heads, order } = headsOf(lanes, sql`${deadJobs.id}, ${deadJobs.failedAt}`, shape, given);
  return sql`
    SELECT ${selectList(DEAD_JOB)} FROM ${deadJobs}
    WHERE ${deadJobs.id} = ANY(ARRAY(SELECT id FROM ${heads} ORDER BY ${order} LIMIT ${given.limit})) ORDER BY ${order}`;
});

export const countDeadJobs: (scope: Scope, filter: DeadJobFilter) => Promise<number> = filteredCount((shape, given) => {
  if (hasOnly(shape, 'types', 'retried')) {
    const byRetry = shape.retried ? sql`${counts.dead} - ${counts.unretried}` : counts.unretried;
    return sql`
      SELECT sum(${shape.retried === undefined ? counts.dead : byRetry})::int AS count
      FROM ${countsOf(given.workspaceId)} WHERE ${matchesTypeAndRank(counts, shape, given)}`;
  }
  if (hasOnly(shape, 'types', 'signature')) {
    return sql`
      SELECT sum(jobs)::int AS count FROM ${groupCountsOf(given.workspaceId, false, given.signature)}
      WHERE ${matchesTypeAndRank(counts, shape, given)}`;
  }
  const counted = inEachLane(given.workspaceId, lanesOf(shape, given), sql`count(*)`, matches(deadJobs, shape, given));
  return sql`SELECT sum(job.count)::int AS count FROM ${counted}`;
});

const ofIncidents: ListRead<DeadJob> = filteredList(
  (shape, given) =>
    sql`SELECT job.* FROM ${headsOf(byIncident(given.incidentIds), selectList(DEAD_JOB), shape, given).heads}`,
);

/** The same window of each incident's dead jobs, in one statement. */
export function deadJobsOfIncidents(scope: Scope, incidentIds: readonly string[], window: Window): Promise<DeadJob[]> {
  return ofIncidents(scope, {}, window, incidentIds);
}

const COUNT_OF_INCIDENTS = statement<{ count: number }>()(
  { workspaceId: 'text', incidentIds: 'text[]' },
  ({ workspaceId, incidentIds }) =>
    sql`SELECT job.count FROM ${inEachLane(workspaceId, byIncident(incidentIds), sql`count(*)::int`, sql`true`)}`,
);

/** In the order of `incidentIds`. */
export async function countDeadJobsOfIncidents(
  { read, workspaceId }: Scope,
  incidentIds: readonly string[],
): Promise<number[]> {
  return (await read(COUNT_OF_INCIDENTS({ workspaceId, incidentIds }))).map(({ count }) => count);
}
