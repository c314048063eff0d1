import { type SQL, sql } from 'drizzle-orm';
import { INDEXED, IS_ASSIGNED } from '../db/indexed.js';
import { after, type Statement, template } from '../db/statement.js';
import { JOB_COLUMNS, type JobRow, toJob } from '../db/stored-job.js';
import type { Claim, Job } from '../model/job.js';
import { compareJobIds } from '../model/job-id.js';
import { RANKS } from '../model/priority.js';
import { type Fence, fenceOf, RELEASE, stillHeld } from './fence.js';
import type { Store } from './store.js';

/** Who claims. */
export interface Claimant {
  workerId: string;
  agent: string;
  /** Set when the worker is dedicated to one workspace. */
  workspaceId: string | undefined;
  leaseMs: number;
}

/** What it has room for: `rooms[n]` jobs of `types[n]`, and `free` jobs in all. */
export interface Room {
  types: string[];
  rooms: number[];
  free: number;
}

type Values = Claimant & Room & Fence;
type Slots = Record<keyof Values, SQL>;

/** The longest due jobs of one type and tier in one index, which a job scheduled for later never gets in the way of. */
function lane(index: SQL): SQL {
  return sql`SELECT * FROM (
    SELECT id, priority, run_at FROM workqueue.jobs
    WHERE ${index} AND type = wanted.type AND priority = tier.priority AND run_at <= statement_timestamp()
    ORDER BY run_at, id LIMIT wanted.room FOR UPDATE SKIP LOCKED
  ) locked`;
}

/**
 * One round trip and one commit both empty slots and fill them.
 *
 * Tiers are tried from the top, and the LIMIT over them stops before a lower one is touched.
 * Completions go first: they may wait for a lock, which must not happen while claimed rows are held.
 */
function exchange(lanes: (values: Slots) => [unassigned: SQL, assigned: SQL]): (values: Values) => Statement {
  return template<Values>(
    (values) => sql`
      WITH completed AS (
        UPDATE workqueue.jobs SET state = 'completed', finished_at = clock_timestamp(), ${RELEASE}
        WHERE ${stillHeld(values)} RETURNING 1
      ),
      picked AS MATERIALIZED (
        SELECT job.id
        FROM unnest(${values.types}::text[], ${values.rooms}::int[]) AS wanted (type, room),
        LATERAL (
          SELECT due.* FROM unnest(${sql.raw(`'{${RANKS}}'::smallint[]`)}) AS tier (priority),
          LATERAL (${sql.join(lanes(values).map(lane), sql` UNION ALL `)} ORDER BY run_at, id) due
          LIMIT wanted.room
        ) job
        WHERE (SELECT count(*) FROM completed) >= 0
        ORDER BY job.priority DESC, job.run_at, job.id LIMIT ${values.free}::int
      )
      UPDATE workqueue.jobs SET state = 'processing', attempts = attempts + 1, worker_id = ${values.workerId},
        started_at = (SELECT clock_timestamp()), lease_ends_at = (SELECT ${after(values.leaseMs)})
      WHERE id = ANY(ARRAY(SELECT id FROM picked))
      RETURNING ${JOB_COLUMNS}`,
  );
}

const SHARED = exchange(({ agent }) => [
  sql`agent = '' AND ${INDEXED.claim}`,
  sql`agent = ${agent} AND ${INDEXED.claim}`,
]);

const DEDICATED = exchange(({ workspaceId, agent }) => [
  sql`workspace_id = ${workspaceId} AND ${IS_ASSIGNED} = 0 AND ${INDEXED.backlog}`,
  sql`workspace_id = ${workspaceId} AND agent = ${agent} AND ${INDEXED.assigned}`,
]);

/** Gives the claimed jobs in the order in which they should start. */
export async function completeIfStillHeldAndClaim(
  store: Store,
  claimant: Claimant,
  done: Claim[],
  room: Room,
): Promise<Job[]> {
  const statement = claimant.workspaceId === undefined ? SHARED : DEDICATED;
  const rows = await store.db.claims.run<JobRow>(statement({ ...claimant, ...room, ...fenceOf(done) }));
  return [...rows]
    .sort((a, b) => b.priority - a.priority || a.runAt - b.runAt || compareJobIds(a.jobId, b.jobId))
    .map(toJob);
}
