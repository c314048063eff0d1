import { sql } from 'drizzle-orm';
import { assignments } from '../db/rows.js';
import { processingJobs } from '../db/schema/processing-jobs.js';
import { statement } from '../db/statement.js';
import type { Claim } from '../model/job.js';
import { notifiesAbort } from './notifier.js';
import type { WriteContext } from './write-context.js';

/** Only sets a flag. The job ends when its outcome is recorded or it is rescued, and keeps its place until then. */
const ABORT = statement<Claim>()(
  { workspaceId: 'text', jobIds: 'bigint[]' },
  ({ workspaceId, jobIds }) => sql`
    UPDATE ${processingJobs} SET ${assignments(processingJobs, { isAborted: sql`true` })}
    WHERE ${processingJobs.id} = ANY(${jobIds}) AND ${processingJobs.workspaceId} = ${workspaceId} AND NOT ${processingJobs.isAborted}
    RETURNING ${processingJobs.id} AS "jobId", ${processingJobs.token}, ${notifiesAbort(processingJobs.id, processingJobs.token)}`,
);

export async function abort(
  { db, notifier }: WriteContext,
  request: { workspaceId: string; jobIds: string[] },
): Promise<number> {
  const aborted = await db.writes.run(ABORT(request));
  for (const claim of aborted) notifier.abortLocally(claim);
  return aborted.length;
}
