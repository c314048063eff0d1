import { sql } from 'drizzle-orm';
import { assignments, columnsOf, insertFrom } from '../db/rows.js';
import { workers } from '../db/schema/workers.js';
import { statement } from '../db/statement.js';
import { milliseconds } from '../db/time.js';
import type { Claim } from '../model/job.js';
import type { Claimant } from './claim.js';
import { CLAIM_LISTS, claimListsOf, claimRows, ROW_OF_CLAIM } from './held-jobs.js';
import type { WriteContext } from './write-context.js';

/** What a worker says of itself each time. */
export interface Heartbeat extends Claimant {
  types: string[];
  concurrency: number[];
  capacity: number;
  draining: boolean;
}

const HEARTBEAT_TYPES = {
  ...CLAIM_LISTS,
  workerId: 'text',
  agent: 'text',
  workspaceId: 'text',
  types: 'text[]',
  concurrency: 'int[]',
  capacity: 'int',
  draining: 'boolean',
  leaseMs: 'float8',
} as const;

/** Claims are renewed in the worker's own row, so a heartbeat never waits for a lock on a job. */
const HEARTBEAT = statement<{ jobId: string; isAborted: boolean }>()(HEARTBEAT_TYPES, (given) => {
  const clock = sql`clock_timestamp()`;
  const { draining, held, lastSeenAt, leaseEndsAt } = columnsOf(workers, 'excluded');
  return sql`
    WITH held AS (SELECT job.id, job.is_aborted FROM ${claimRows(given)}, LATERAL (${ROW_OF_CLAIM} OFFSET 0) job),
    registered AS (
      ${insertFrom(workers, {
        ...given,
        id: given.workerId,
        held: sql`ARRAY(SELECT id FROM held)`,
        startedAt: clock,
        lastSeenAt: clock,
        leaseEndsAt: sql`${clock} + ${milliseconds(given.leaseMs)}`,
      })}
      ON CONFLICT (id) DO UPDATE SET ${assignments(workers, { draining, held, lastSeenAt, leaseEndsAt })}
    )
    SELECT id AS "jobId", is_aborted AS "isAborted" FROM held`;
});

/** Registers the worker and renews the claims that it names. Gives the jobs that it still holds, by id. */
export async function sendHeartbeat(
  { db }: WriteContext,
  heartbeat: Heartbeat,
  claims: Claim[],
  timeoutMs: number,
): Promise<Map<string, { isAborted: boolean }>> {
  const rows = await db.heartbeats.within(timeoutMs).run(HEARTBEAT({ ...heartbeat, ...claimListsOf(claims) }));
  return new Map(rows.map((row) => [row.jobId, row]));
}

const DEREGISTER = statement()(
  { workerId: 'text' },
  ({ workerId }) => sql`DELETE FROM ${workers} WHERE ${workers.id} = ${workerId}`,
);

export async function deregister({ db }: WriteContext, workerId: string, timeoutMs: number): Promise<void> {
  await db.heartbeats.within(timeoutMs).run(DEREGISTER({ workerId }));
}
