import { sql } from 'drizzle-orm';
import { template } from '../db/statement.js';
import { STORED_JOB_COLUMNS, type StoredJobRow, toJob } from '../db/stored-job.js';
import type { StoredJob } from '../model/job.js';
import { LISTED_COLUMNS, type ListedJob } from './listed-job.js';
import type { Scope } from './scope.js';

const BY_IDS = template<{ workspaceId: string; jobIds: readonly string[] }>(
  ({ workspaceId, jobIds }) =>
    sql`SELECT ${LISTED_COLUMNS} FROM workqueue.jobs WHERE id = ANY(${jobIds}::bigint[]) AND workspace_id = ${workspaceId}`,
);

export function jobsByIds({ pool, workspaceId }: Scope, jobIds: readonly string[]): Promise<ListedJob[]> {
  return pool.run(BY_IDS({ workspaceId, jobIds }));
}

const WITH_PAYLOAD = template<{ workspaceId: string; jobId: string }>(
  ({ workspaceId, jobId }) =>
    sql`SELECT ${STORED_JOB_COLUMNS} FROM workqueue.jobs WHERE id = ${jobId} AND workspace_id = ${workspaceId}`,
);

export async function jobWithPayload({ pool, workspaceId }: Scope, jobId: string): Promise<StoredJob | null> {
  const [row] = await pool.run<StoredJobRow>(WITH_PAYLOAD({ workspaceId, jobId }));
  return row ? toJob<StoredJob>(row) : null;
}
