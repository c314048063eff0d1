import { type SQL, sql } from 'drizzle-orm';
import { type FilterParameters, type FilterShape, matches } from '../db/filters.js';
import { bare, selectList } from '../db/rows.js';
import { PROCESSING_INDEX, processingJobs } from '../db/schema/processing-jobs.js';
import type { ProcessingJobFilter } from '../validation/filters.js';
import { filteredCount } from './count.js';
import { PROCESSING_JOB, type ProcessingJob } from './listed-job.js';
import type { Scope } from './scope.js';
import { filteredList, type ListRead, walk } from './window.js';

function isMatching(shape: FilterShape, given: FilterParameters): SQL {
  return sql`${PROCESSING_INDEX} AND ${processingJobs.workspaceId} = ${given.workspaceId} AND ${matches(processingJobs, shape, given)}`;
}

export const processingJobsIn: ListRead<ProcessingJob> = filteredList((shape, given) => {
  const { bounds, order } = walk(bare(processingJobs.startedAt), !shape.isBackwards, shape, given);
  return sql`
    SELECT ${selectList(PROCESSING_JOB)} FROM ${processingJobs}
    WHERE ${isMatching(shape.filter, given)} AND ${bounds} ORDER BY ${order} LIMIT ${given.limit}`;
});

export const countProcessingJobs: (scope: Scope, filter: ProcessingJobFilter) => Promise<number> = filteredCount(
  (shape, given) => sql`SELECT count(*)::int AS count FROM ${processingJobs} WHERE ${isMatching(shape, given)}`,
);
