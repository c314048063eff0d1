import { sql } from 'drizzle-orm';
import { type RowOf, selectList } from '../db/rows.js';
import { PROCESSING_INDEX, processingJobs } from '../db/schema/processing-jobs.js';
import { workers } from '../db/schema/workers.js';
import { statement } from '../db/statement.js';
import { NOW } from '../db/time.js';
import { type Failure, recordIfStillHeld } from './outcomes.js';
import type { WriteContext } from './write-context.js';

const RESCUED_AT_ONCE = 500;
const STOPPED_ANSWERING =
  'The worker stopped answering during this attempt. It may have crashed, been killed or lost its connection.';

const EXPIRED = {
  jobId: processingJobs.id,
  token: processingJobs.token,
  type: processingJobs.type,
  failures: sql<number>`${processingJobs.failures} + 1`,
  isFinal: sql<boolean>`${processingJobs.attempts} >= ${processingJobs.maxAttempts}`,
};

const FIND_EXPIRED = statement<RowOf<typeof EXPIRED>>()(
  { spared: 'bigint[]' },
  ({ spared }) => sql`
    SELECT ${selectList(EXPIRED)} FROM ${processingJobs}
    WHERE ${PROCESSING_INDEX} AND ${processingJobs.leaseEndsAt} < ${NOW}
      AND ${processingJobs.id} NOT IN (SELECT unnest(${spared}))
      AND (${processingJobs.workerId}, ${processingJobs.id}) NOT IN (
        SELECT ${workers.id}, unnest(${workers.held}) FROM ${workers} WHERE ${workers.leaseEndsAt} >= ${NOW}
      )
    LIMIT ${RESCUED_AT_ONCE}`,
);

/** Spends the attempts whose claims have expired, apart from those that this process knows to be alive. Says whether more remain. */
export async function rescue(context: WriteContext, spared: string[]): Promise<boolean> {
  const { db, settings } = context;
  const expired = await db.maintenance.run(FIND_EXPIRED({ spared }));
  const failures = expired.map((claim): Failure => ({ ...claim, kind: 'rescued', error: STOPPED_ANSWERING }));
  const rescued = expired.length - (await recordIfStillHeld(context, db.maintenance, failures)).length;
  if (rescued > 0) settings.log.warn('rescued jobs whose worker stopped answering', { jobs: rescued });
  return rescued === RESCUED_AT_ONCE;
}
