import { type SQL, sql } from 'drizzle-orm';
import { counts, countsOf } from '../db/counts.js';
import { type FilterParameters, type FilterShape, hasOnly, matches, matchesTypeAndRank } from '../db/filters.js';
import { bare, selectList } from '../db/rows.js';
import { FINISHED_INDEX, finishedJobs } from '../db/schema/finished-jobs.js';
import type { FinishedJobFilter } from '../validation/filters.js';
import { filteredCount } from './count.js';
import { FINISHED_JOB, type FinishedJob } from './listed-job.js';
import type { Scope } from './scope.js';
import { filteredList, type ListRead, walk } from './window.js';

/** A row for each type and outcome that the filter allows and that has any `jobs`. */
function countedLanes(shape: FilterShape, given: FilterParameters): SQL {
  return sql`
    SELECT type, is_cancelled, sum(jobs) AS jobs
    FROM ${countsOf(given.workspaceId)}, LATERAL (VALUES (false, ${counts.completed}), (true, ${counts.cancelled})) AS outcome (is_cancelled, jobs)
    WHERE ${matchesTypeAndRank(counts, shape, given)} AND ${shape.outcome ? sql`is_cancelled = ${given.isCancelled}` : sql`true`}
    GROUP BY type, is_cancelled HAVING sum(jobs) > 0`;
}

/**
 * What follows `FROM` for `columns` of the matching jobs, as `job`. They are read by lane, which is a stretch of one
 * index that holds jobs in the order in which they ended. `rest` goes on from a lane's condition.
 */
function inEachLane(shape: FilterShape, given: FilterParameters, columns: SQL, rest: SQL): SQL {
  const select = (inLane: SQL): SQL => sql`(
    SELECT ${columns} FROM ${finishedJobs}
    WHERE ${finishedJobs.workspaceId} = ${given.workspaceId} AND ${inLane} AND ${matches(finishedJobs, shape, given)} ${rest}
  ) job`;
  if (shape.incidentId)
    return select(sql`${finishedJobs.incidentId} = ${given.incidentId} AND ${FINISHED_INDEX.byIncident}`);
  if (shape.workflowId)
    return select(sql`${finishedJobs.workflowId} = ${given.workflowId} AND ${FINISHED_INDEX.byWorkflow}`);
  const ofLane = sql`${finishedJobs.type} = lane.type AND ${finishedJobs.isCancelled} = lane.is_cancelled AND ${FINISHED_INDEX.byType}`;
  return sql`(${countedLanes(shape, given)}) lane, LATERAL ${select(ofLane)}`;
}

/** The lanes are merged by their keys alone, and only the jobs that make the page are read whole. */
export const finishedJobsIn: ListRead<FinishedJob> = filteredList((shape, given) => {
  const { bounds, order } = walk(bare(finishedJobs.finishedAt), shape.isBackwards, shape, given);
  const page = sql`ORDER BY ${order} LIMIT ${given.limit}`;
  const heads = inEachLane(
    shape.filter,
    given,
    sql`${finishedJobs.id}, ${finishedJobs.finishedAt}`,
    sql`AND ${bounds} ${page}`,
  );
  return sql`
    SELECT ${selectList(FINISHED_JOB)} FROM ${finishedJobs}
    WHERE ${finishedJobs.id} = ANY(ARRAY(SELECT id FROM ${heads} ${page})) ORDER BY ${order}`;
});

export const countFinishedJobs: (scope: Scope, filter: FinishedJobFilter) => Promise<number> = filteredCount(
  (shape, given) =>
    hasOnly(shape, 'types', 'outcome')
      ? sql`SELECT sum(jobs)::int AS count FROM (${countedLanes(shape, given)}) lane`
      : sql`SELECT sum(job.count)::int AS count FROM ${inEachLane(shape, given, sql`count(*)`, sql``)}`,
);
