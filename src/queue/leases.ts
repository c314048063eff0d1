import { sql } from 'drizzle-orm';
import { INDEXED } from '../db/indexed.js';
import { after, template } from '../db/statement.js';
import type { Claim } from '../model/job.js';
import type { Claimant } from './claim.js';
import { type Failure, failIfStillHeld } from './failures.js';
import { type Fence, fenceOf, stillHeld } from './fence.js';
import type { Store } from './store.js';

/** What a worker says of itself in each heartbeat. */
export interface Presence extends Claimant {
  types: string[];
  concurrency: number[];
  capacity: number;
  draining: boolean;
}

/** Claims are renewed in the worker's own row, so a heartbeat never waits for a lock on a job. */
const HEARTBEAT = template<Omit<Presence, 'workspaceId'> & Fence & { workspaceId: string | null }>(
  (values) => sql`
    WITH held AS (SELECT id FROM workqueue.jobs WHERE ${stillHeld(values)}),
    listed AS (
      INSERT INTO workqueue.workers
        (id, agent, workspace_id, types, concurrency, capacity, draining, held, started_at, last_seen_at, lease_ends_at)
      VALUES (
        ${values.workerId}, ${values.agent}, ${values.workspaceId}, ${values.types}, ${values.concurrency}, ${values.capacity},
        ${values.draining}, ARRAY(SELECT id FROM held), clock_timestamp(), clock_timestamp(), ${after(values.leaseMs)}
      )
      ON CONFLICT (id) DO UPDATE SET draining = excluded.draining, held = excluded.held,
        last_seen_at = excluded.last_seen_at, lease_ends_at = excluded.lease_ends_at
    )
    SELECT id FROM held`,
);

/** Lists the worker and renews the claims that it names. Gives the ids of those that it still holds. */
export async function heartbeat(
  store: Store,
  presence: Presence,
  claims: Claim[],
  timeoutMs: number,
): Promise<Set<string>> {
  const values = { ...presence, ...fenceOf(claims), workspaceId: presence.workspaceId ?? null };
  const rows = await store.db.leases.within(timeoutMs).run<{ id: string }>(HEARTBEAT(values));
  return new Set(rows.map(({ id }) => id));
}

export async function unlist(store: Store, workerId: string, timeoutMs: number): Promise<void> {
  await store.db.leases.within(timeoutMs).run(sql`DELETE FROM workqueue.workers WHERE id = ${workerId}`);
}

const RESCUE_BATCH = 500;
const STOPPED_ANSWERING =
  'The worker stopped answering during this attempt. It may have crashed, been killed or lost its connection.';

const EXPIRED = template<{ spared: string[] }>(
  ({ spared }) => sql`
    SELECT id AS "jobId", attempts, type, attempts >= max_attempts AS "isFinal"
    FROM workqueue.jobs
    WHERE ${INDEXED.processing} AND lease_ends_at < statement_timestamp()
      AND id NOT IN (SELECT unnest(${spared}::bigint[]))
      AND (worker_id, id) NOT IN (SELECT id, unnest(held) FROM workqueue.workers WHERE lease_ends_at >= statement_timestamp())
    LIMIT ${sql.raw(String(RESCUE_BATCH))}`,
);

/** Spends the attempts whose claims have expired, apart from those that this process knows to be alive. Says whether more remain. */
export async function rescue(store: Store, spared: string[]): Promise<boolean> {
  const expired = await store.db.upkeep.run<Omit<Failure, 'error'>>(EXPIRED({ spared }));
  if (expired.length === 0) return false;
  await failIfStillHeld(
    store,
    store.db.upkeep,
    expired.map((claim) => ({ ...claim, error: STOPPED_ANSWERING })),
  );
  store.settings.log.warn('rescued jobs whose worker stopped answering', { jobs: expired.length });
  return expired.length === RESCUE_BATCH;
}
