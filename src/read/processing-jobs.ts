import { type SQL, sql } from 'drizzle-orm';
import { matches } from '../db/filters.js';
import { INDEXED } from '../db/indexed.js';
import type { ProcessingJobFilter } from '../model/filters.js';
import { readCount } from './count.js';
import { LISTED_COLUMNS, type ListedJob } from './listed-job.js';
import type { Scope } from './scope.js';
import { type Window, walk } from './window.js';

/** There are no more of these than slots, so one index serves every filter. */
function processingJobs(workspaceId: string, { agent, ...filter }: ProcessingJobFilter): SQL {
  const isRunBy =
    agent === undefined
      ? sql`true`
      : sql`worker_id = ANY(ARRAY(SELECT id FROM workqueue.workers WHERE agent = ${agent}))`;
  return sql`workqueue.jobs WHERE workspace_id = ${workspaceId} AND ${INDEXED.processing} AND ${isRunBy} AND ${matches(filter)}`;
}

export function processingJobsIn(
  { pool, workspaceId }: Scope,
  filter: ProcessingJobFilter,
  window: Window,
): Promise<ListedJob[]> {
  const { bounds, order } = walk(sql`started_at`, !window.isBackwards, window);
  return pool.run(
    sql`SELECT ${LISTED_COLUMNS} FROM ${processingJobs(workspaceId, filter)} AND ${bounds} ORDER BY ${order} LIMIT ${window.limit}`,
  );
}

export function countProcessingJobs(scope: Scope, filter: ProcessingJobFilter): Promise<number> {
  return readCount(scope, sql`SELECT count(*)::int AS count FROM ${processingJobs(scope.workspaceId, filter)}`);
}
