import { type SQL, sql } from 'drizzle-orm';
import { assignments, type RowOf, selectList } from '../db/rows.js';
import { PROCESSING_INDEX, processingJobs } from '../db/schema/processing-jobs.js';
import { QUEUED_INDEX, queuedJobs } from '../db/schema/queued-jobs.js';
import { statement } from '../db/statement.js';
import { epochOf, NOW } from '../db/time.js';
import type { Lane, Turns } from '../model/claim-plan.js';
import { RANKS } from '../model/priority.js';
import type { Claimant } from './claim.js';
import type { WriteContext } from './write-context.js';

// The first step of a claim: finding out which lanes have work. `planClaim` and `completeAndClaim` follow.

const ADMITTED_AT_ONCE = 2000;

/** Makes the scheduled jobs that have fallen due ready, highest priority first. Its lock does not wait for an enqueue's. */
const ADMIT = statement<{ jobs: number }>()(
  { types: 'text[]', ranks: 'smallint[]' },
  ({ types, ranks }) => sql`
    WITH due AS MATERIALIZED (
      SELECT job.id FROM unnest(${types}, ${ranks}) AS level (type, rank),
      LATERAL (
        SELECT ${queuedJobs.id} FROM ${queuedJobs}
        WHERE ${QUEUED_INDEX.scheduled} AND ${queuedJobs.type} = level.type AND ${queuedJobs.rank} = level.rank AND ${queuedJobs.runAt} <= ${NOW}
        ORDER BY ${queuedJobs.runAt} LIMIT ${ADMITTED_AT_ONCE} FOR NO KEY UPDATE SKIP LOCKED
      ) job
      LIMIT ${ADMITTED_AT_ONCE}
    ),
    admitted AS (
      UPDATE ${queuedJobs} SET ${assignments(queuedJobs, { isReady: sql`true` })}
      WHERE ${queuedJobs.id} = ANY(ARRAY(SELECT id FROM due))
    )
    SELECT count(*)::int AS jobs FROM due`,
);

const FOUND = {
  type: sql<string>`level.type`,
  agent: sql<string>`agent.name`,
  rank: sql<number>`level.rank`,
  workspaceId: sql<string>`hops.workspace_id`,
  runAt: epochOf(sql`hops.run_at`),
  jobId: sql<string>`hops.id`,
  running: sql<number>`hops.running`,
  isLastFound: sql<boolean>`hops.idle = level.wanted`,
};

type FoundRow = RowOf<typeof FOUND>;

/**
 * For each type, priority and agent, hops through the index from one workspace's first job to the next workspace's.
 * It starts after the workspace that was served last, goes round to it, and stops early once it has found `wanted`
 * workspaces with nothing running, since no later one could come before those.
 *
 * No name holds a NUL, so the first name after `name` is `name || chr(1)`.
 */
const FIND_LANES = statement<FoundRow>()(
  { types: 'text[]', ranks: 'smallint[]', lastServed: 'text[]', wanted: 'int[]', agent: 'text', onlyWorkspace: 'text' },
  (given) => {
    const firstJob = (condition: SQL): SQL => sql`
      SELECT ${queuedJobs.workspaceId}, ${queuedJobs.runAt}, ${queuedJobs.id} FROM ${queuedJobs}
      WHERE ${QUEUED_INDEX.ready} AND ${queuedJobs.type} = level.type AND ${queuedJobs.agent} = agent.name
        AND ${queuedJobs.rank} = level.rank AND ${condition}
      ORDER BY ${queuedJobs.workspaceId}, ${queuedJobs.runAt}, ${queuedJobs.id} LIMIT 1`;
    return sql`
      SELECT ${selectList(FOUND)}
      FROM unnest(${given.types}, ${given.ranks}, ${given.lastServed}, ${given.wanted}) AS level (type, rank, last_served, wanted),
      (VALUES (''), (${given.agent})) AS agent (name),
      LATERAL (
        WITH RECURSIVE hops (workspace_id, run_at, id, running, idle, next_name, is_on_last_leg) AS (
          SELECT NULL::text COLLATE "C", NULL::timestamptz, NULL::bigint, 0, 0,
            coalesce(${given.onlyWorkspace}, level.last_served || chr(1)) COLLATE "C", ${given.onlyWorkspace} IS NOT NULL
          UNION ALL
          SELECT first.workspace_id, first.run_at, first.id, running.jobs, hops.idle + (running.jobs = 0)::int,
            first.workspace_id || chr(1), first.is_on_last_leg
          FROM hops,
          LATERAL (
            SELECT *, hops.is_on_last_leg FROM (${firstJob(sql`${queuedJobs.workspaceId} >= hops.next_name`)}) onwards
            UNION ALL
            SELECT *, true FROM (${firstJob(sql`NOT hops.is_on_last_leg AND level.last_served <> ''`)}) from_the_start
            LIMIT 1
          ) first,
          LATERAL (
            SELECT count(*)::int AS jobs FROM ${processingJobs}
            WHERE ${PROCESSING_INDEX} AND ${processingJobs.workspaceId} = first.workspace_id AND ${processingJobs.type} = level.type
          ) running
          WHERE hops.idle < level.wanted
            AND NOT (hops.is_on_last_leg AND hops.next_name > coalesce(${given.onlyWorkspace}, level.last_served))
            AND NOT (first.is_on_last_leg AND first.workspace_id > coalesce(${given.onlyWorkspace}, level.last_served))
        )
        SELECT * FROM hops WHERE id IS NOT NULL
      ) hops`;
  },
);

/** The time since the batch began. */
const TIME_TAKEN = statement<{ ms: number }>()(
  {},
  () => sql`SELECT 1000 * date_part('epoch', clock_timestamp() - now()) AS ms`,
);

export interface Survey {
  /** Each with how many jobs of its type its workspace has running, over all workers. */
  lanes: (Lane & { running: number })[];
  /** Whether there may be lanes beyond these. */
  isPartial: boolean;
  /** Whether more scheduled jobs may have fallen due than it admitted. */
  isAdmitting: boolean;
  /** How many index lookups it made, and how long the server took over them. */
  lookups: number;
  ms: number;
}

/** With this many workspaces or fewer, every survey finds them all, so their turns are exact. */
const LEAST_WANTED = 32;

export async function survey(
  { db }: WriteContext,
  claimant: Claimant,
  slotsByType: Map<string, number>,
  turns: Turns,
): Promise<Survey> {
  const levels = RANKS.flatMap((rank) => Array.from(slotsByType, ([type, slots]) => ({ type, rank, slots })));
  const types = levels.map(({ type }) => type);
  const ranks = levels.map(({ rank }) => rank);
  const [[admission], lanes, [time]] = await db.claims.runBatch([
    ADMIT({ types, ranks }),
    FIND_LANES({
      types,
      ranks,
      lastServed: levels.map(({ type, rank }) => turns.lastServed(type, rank)),
      wanted: levels.map(({ slots }) => Math.max(slots, LEAST_WANTED)),
      agent: claimant.agent,
      onlyWorkspace: claimant.workspaceId,
    }),
    TIME_TAKEN({}),
  ]);
  const admitted = admission?.jobs ?? 0;
  return {
    lanes,
    isPartial: lanes.some(({ isLastFound }) => isLastFound),
    isAdmitting: admitted === ADMITTED_AT_ONCE,
    lookups: 3 * levels.length + 2 * lanes.length + admitted,
    ms: time?.ms ?? 0,
  };
}
