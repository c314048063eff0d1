import { sql } from 'drizzle-orm';
import { isLockTimeout, lockTimeout } from '../db/locks.js';
import { assignments, columnsOf, insertFrom } from '../db/rows.js';
import { processingJobs } from '../db/schema/processing-jobs.js';
import { workers } from '../db/schema/workers.js';
import { statement } from '../db/statement.js';
import { milliseconds } from '../db/time.js';
import type { Claim } from '../model/job.js';
import type { Claimant } from './claim.js';
import { CLAIM_LISTS, claimListsOf, heldJobs, stillHeld } from './held-jobs.js';
import type { WriteContext } from './write-context.js';

/** What a worker says of itself each time. */
export interface Heartbeat extends Claimant {
  types: string[];
  concurrency: number[];
  capacity: number;
  draining: boolean;
  /** The jobs whose claims it renews. */
  held: string[];
  pendingToken: string | undefined;
}

const HEARTBEAT_TYPES = {
  held: 'bigint[]',
  pendingToken: 'uuid',
  workerId: 'text',
  agent: 'text',
  workspaceId: 'text',
  types: 'text[]',
  concurrency: 'int[]',
  capacity: 'int',
  draining: 'boolean',
  leaseMs: 'float8',
} as const;

/** Claims are renewed in the worker's own row, so a heartbeat waits for no lock on a job or on a table of jobs. */
const HEARTBEAT = statement()(HEARTBEAT_TYPES, (given) => {
  const clock = sql`clock_timestamp()`;
  const { draining, held, pendingToken, lastSeenAt, leaseEndsAt } = columnsOf(workers, 'excluded');
  return sql`
    ${insertFrom(workers, {
      ...given,
      id: given.workerId,
      startedAt: clock,
      lastSeenAt: clock,
      leaseEndsAt: sql`${clock} + ${milliseconds(given.leaseMs)}`,
    })}
    ON CONFLICT (id) DO UPDATE SET ${assignments(workers, { draining, held, pendingToken, lastSeenAt, leaseEndsAt })}`;
});

function nullIfLocked(error: unknown): null {
  if (!isLockTimeout(error)) throw error;
  return null;
}

/** Registers the worker and renews its claims. While the table of workers is locked it cannot, but then no job is rescued either. */
export async function sendHeartbeat(
  { db }: WriteContext,
  heartbeat: Heartbeat,
  timeoutMs: number,
): Promise<'sent' | 'locked'> {
  const sending = db.heartbeats.with({ timeoutMs }).runBatch([lockTimeout(timeoutMs / 2), HEARTBEAT(heartbeat)]);
  return (await sending.catch(nullIfLocked)) ? 'sent' : 'locked';
}

const FIND_HELD = statement<{ jobId: string; isAborted: boolean }>()(CLAIM_LISTS, heldJobs);

/** A line that a handler has reported, safe to store. */
export interface ProgressReport extends Claim {
  line: string;
}

/** A row that is locked just now gets its line with the next heartbeat, which sends it again. */
const STORE_PROGRESS = statement()({ ...CLAIM_LISTS, lines: 'jsonb' }, (given) => {
  const line = sql`${given.lines} ->> ${processingJobs.id}::text`;
  return sql`
    UPDATE ${processingJobs} SET ${assignments(processingJobs, { progress: line })}
    WHERE ${processingJobs.id} = ANY(ARRAY(
      SELECT job.id FROM ${stillHeld(given, sql`AND ${processingJobs.progress} IS DISTINCT FROM ${line} FOR UPDATE SKIP LOCKED`)}
    ))`;
});

/** The next heartbeat must not be late on account of this. */
const HELD_LOCK_MS = 50;

/** Stores the reports, and gives the jobs that are still held under these claims, by id. Null if their table is locked. */
export async function findHeld(
  { db }: WriteContext,
  claims: Claim[],
  reports: ProgressReport[],
  timeoutMs: number,
): Promise<Map<string, { isAborted: boolean }> | null> {
  const finding = db.heartbeats.with({ timeoutMs }).runBatch([
    lockTimeout(HELD_LOCK_MS),
    FIND_HELD(claimListsOf(claims)),
    reports.length > 0 &&
      STORE_PROGRESS({
        ...claimListsOf(reports),
        lines: JSON.stringify(Object.fromEntries(reports.map(({ jobId, line }) => [jobId, line]))),
      }),
  ]);
  const results = await finding.catch(nullIfLocked);
  return results && new Map(results[1].map((row) => [row.jobId, row]));
}

const DEREGISTER = statement()(
  { workerId: 'text' },
  ({ workerId }) => sql`DELETE FROM ${workers} WHERE ${workers.id} = ${workerId}`,
);

export async function deregister({ db }: WriteContext, workerId: string, timeoutMs: number): Promise<void> {
  await db.heartbeats.with({ timeoutMs }).run(DEREGISTER({ workerId }));
}
