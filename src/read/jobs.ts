import { type SQL, sql } from 'drizzle-orm';
import { FIND_STORED_JOBS, parseStoredJob, type StateTable } from '../db/job-fields.js';
import { type Fields, selectList } from '../db/rows.js';
import { deadJobs } from '../db/schema/dead-jobs.js';
import { finishedJobs } from '../db/schema/finished-jobs.js';
import { processingJobs } from '../db/schema/processing-jobs.js';
import { queuedJobs } from '../db/schema/queued-jobs.js';
import { statement } from '../db/statement.js';
import type { StoredJob } from '../model/job.js';
import { DEAD_JOB, FINISHED_JOB, type ListedJob, PROCESSING_JOB, QUEUED_JOB } from './listed-job.js';
import type { Scope } from './scope.js';

/** One statement, so that a job that moves meanwhile is found in one state or the other. Their fields differ, so each comes as JSON. */
const BY_IDS = statement<{ job: ListedJob }>()(
  { workspaceId: 'text', jobIds: 'bigint[]' },
  ({ workspaceId, jobIds }) => {
    const inState = (table: StateTable, fields: Fields): SQL => sql`
    SELECT to_json(job) AS job FROM (
      SELECT ${selectList({ ...fields, jobId: sql`${table.id}::text` })} FROM ${table}
      WHERE ${table.id} = ANY(${jobIds}) AND ${table.workspaceId} = ${workspaceId}
    ) job`;
    return sql`${inState(queuedJobs, QUEUED_JOB)} UNION ALL ${inState(processingJobs, PROCESSING_JOB)}
    UNION ALL ${inState(deadJobs, DEAD_JOB)} UNION ALL ${inState(finishedJobs, FINISHED_JOB)}`;
  },
);

export async function jobsByIds({ read, workspaceId }: Scope, jobIds: readonly string[]): Promise<ListedJob[]> {
  return (await read(BY_IDS({ workspaceId, jobIds }))).map(({ job }) => job);
}

/** The jobs that exist, in the order of their ids. */
export async function jobsWithPayloads({ read, workspaceId }: Scope, jobIds: readonly string[]): Promise<StoredJob[]> {
  const jobs = (await read(FIND_STORED_JOBS({ workspaceId, jobIds }))).map(parseStoredJob);
  const byId = new Map(jobs.map((job) => [job.jobId, job]));
  return jobIds.flatMap((jobId) => byId.get(jobId) ?? []);
}
