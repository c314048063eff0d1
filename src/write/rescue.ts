import { sql } from 'drizzle-orm';
import { type RowOf, selectList } from '../db/rows.js';
import { PROCESSING_INDEX, processingJobs } from '../db/schema/processing-jobs.js';
import { workers } from '../db/schema/workers.js';
import { statement } from '../db/statement.js';
import { NOW } from '../db/time.js';
import { type Failure, recordIfStillHeld } from './outcomes.js';
import type { WriteContext } from './write-context.js';

export const RESCUED_AT_ONCE: number = 500;
const STOPPED_ANSWERING =
  'The worker stopped answering during this attempt. It may have crashed, been killed or lost its connection.';

const EXPIRED = {
  jobId: processingJobs.id,
  token: processingJobs.token,
  type: processingJobs.type,
  workspaceId: processingJobs.workspaceId,
  attempts: processingJobs.attempts,
  failures: sql<number>`${processingJobs.failures} + 1`,
  isFinal: sql<boolean>`${processingJobs.attempts} >= ${processingJobs.maxAttempts}`,
};

export type ExpiredClaim = RowOf<typeof EXPIRED>;

/** The claims that this process knows to be alive. */
export interface Spared {
  jobIds: string[];
  tokens: string[];
}

/** Changes nothing, but waits for any lock on the table that keeps heartbeats out. */
const WAIT_LIKE_A_HEARTBEAT = statement()({}, () => sql`DELETE FROM ${workers} WHERE false`);

const FIND_EXPIRED = statement<ExpiredClaim>()(
  { jobIds: 'bigint[]', tokens: 'uuid[]' },
  ({ jobIds, tokens }) => sql`
    WITH live AS MATERIALIZED (SELECT * FROM ${workers} WHERE ${workers.leaseEndsAt} >= ${NOW})
    SELECT ${selectList(EXPIRED)} FROM ${processingJobs}
    WHERE ${PROCESSING_INDEX} AND ${processingJobs.leaseEndsAt} < ${NOW}
      AND ${processingJobs.id} NOT IN (SELECT unnest(${jobIds}))
      AND (${processingJobs.workerId}, ${processingJobs.id}) NOT IN (SELECT id, unnest(held) FROM live)
      AND ${processingJobs.token} NOT IN (SELECT unnest(${tokens}) UNION ALL SELECT pending_token FROM live WHERE pending_token IS NOT NULL)
    LIMIT ${RESCUED_AT_ONCE}`,
);

export async function findExpired({ db }: WriteContext, spared: Spared): Promise<ExpiredClaim[]> {
  return (await db.maintenance.runBatch([WAIT_LIKE_A_HEARTBEAT({}), FIND_EXPIRED(spared)]))[1];
}

/** Spends the attempts of these claims, and gives how many it has spent. */
export async function rescue(context: WriteContext, expired: ExpiredClaim[]): Promise<number> {
  const failures = expired.map((claim): Failure => ({ ...claim, kind: 'rescued', error: STOPPED_ANSWERING }));
  const rescued = expired.length - (await recordIfStillHeld(context, context.db.maintenance, failures)).length;
  if (rescued > 0) context.settings.log.warn('rescued jobs whose worker stopped answering', { jobs: rescued });
  return rescued;
}
