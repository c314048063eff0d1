import { type SQL, sql } from 'drizzle-orm';
import {
  agentsServedBy,
  countRunning,
  fromLimitsOf,
  hasRoom,
  isLimited,
  isSuspect,
  RATE_OPENS_IN_MS,
  roomInWorkspace,
  roomOfType,
} from '../db/eligibility.js';
import { assignments, type RowOf, selectList } from '../db/rows.js';
import { QUEUED_INDEX, queuedJobs } from '../db/schema/queued-jobs.js';
import { statement } from '../db/statement.js';
import { epochOf, NOW } from '../db/time.js';
import { type Lane, levelsOf, type Turns } from '../model/claim-plan.js';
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
  startsWithSuspect: isSuspect(sql`hops.rescues`),
  running: sql<number>`hops.running`,
  room: sql<number | null>`hops.room`,
  isLastFound: sql<boolean>`hops.idle = level.wanted`,
};

type FoundRow = RowOf<typeof FOUND>;

/**
 * For each type, priority and agent, hops through the index from one workspace's first job to the next workspace's.
 * It starts after the workspace that was served last, goes round to it, and stops early once it has found `wanted`
 * workspaces that have room and nothing running, since no later one could come before those. So a workspace that is
 * paused or at its limit costs one hop, however many jobs it has, and a type that has no room costs none.
 *
 * No name holds a NUL, so the first name after `name` is `name || chr(1)`.
 */
const FIND_LANES = statement<FoundRow>()(
  {
    eachType: 'text[]',
    types: 'text[]',
    ranks: 'smallint[]',
    lastServed: 'text[]',
    wanted: 'int[]',
    agent: 'text',
    onlyWorkspace: 'text',
  },
  (given) => {
    const firstJob = (condition: SQL): SQL => sql`
      SELECT ${queuedJobs.workspaceId}, ${queuedJobs.runAt}, ${queuedJobs.id}, ${queuedJobs.rescues} FROM ${queuedJobs}
      WHERE ${QUEUED_INDEX.ready} AND ${queuedJobs.type} = level.type AND ${queuedJobs.agent} = agent.name
        AND ${queuedJobs.rank} = level.rank AND ${condition}
      ORDER BY ${queuedJobs.workspaceId}, ${queuedJobs.runAt}, ${queuedJobs.id} LIMIT 1`;
    return sql`
      WITH held AS MATERIALIZED (
        SELECT type FROM unnest(${given.eachType}) AS each (type) WHERE NOT ${hasRoom(roomOfType(sql`each.type`))}
      )
      SELECT ${selectList(FOUND)}
      FROM unnest(${given.types}, ${given.ranks}, ${given.lastServed}, ${given.wanted}) AS level (type, rank, last_served, wanted),
      unnest(${agentsServedBy(given.agent)}) AS agent (name),
      LATERAL (
        WITH RECURSIVE hops (workspace_id, run_at, id, rescues, running, room, idle, next_name, is_on_last_leg) AS (
          SELECT NULL::text COLLATE "C", NULL::timestamptz, NULL::bigint, 0::smallint, 0, 0, 0,
            coalesce(${given.onlyWorkspace}, level.last_served || chr(1)) COLLATE "C", ${given.onlyWorkspace} IS NOT NULL
          WHERE level.type NOT IN (TABLE held)
          UNION ALL
          SELECT first.workspace_id, first.run_at, first.id, first.rescues, running.jobs, running.room,
            hops.idle + (running.jobs = 0 AND ${hasRoom(sql`running.room`)})::int,
            first.workspace_id || chr(1), first.is_on_last_leg
          FROM hops,
          LATERAL (
            SELECT *, hops.is_on_last_leg FROM (${firstJob(sql`${queuedJobs.workspaceId} >= hops.next_name`)}) onwards
            UNION ALL
            SELECT *, true FROM (${firstJob(sql`NOT hops.is_on_last_leg AND level.last_served <> ''`)}) from_the_start
            LIMIT 1
          ) first,
          LATERAL (
            SELECT ${countRunning(sql`level.type`, sql`first.workspace_id`)} AS jobs,
              ${roomInWorkspace(sql`first.workspace_id`, sql`level.type`)} AS room
            OFFSET 0
          ) running
          WHERE hops.idle < level.wanted
            AND NOT (hops.is_on_last_leg AND hops.next_name > coalesce(${given.onlyWorkspace}, level.last_served))
            AND NOT (first.is_on_last_leg AND first.workspace_id > coalesce(${given.onlyWorkspace}, level.last_served))
        )
        SELECT * FROM hops WHERE id IS NOT NULL
      ) hops`;
  },
);

const TYPE_ROOM = {
  type: sql<string>`each.type`,
  room: roomOfType(sql`each.type`),
  isLimited: isLimited(sql`each.type`),
  opensInMs: fromLimitsOf<number>(sql`each.type`, RATE_OPENS_IN_MS),
  /** The time since the batch began. */
  ms: sql<number>`1000 * date_part('epoch', clock_timestamp() - now())`,
};

const FIND_ROOM = statement<RowOf<typeof TYPE_ROOM>>()(
  { eachType: 'text[]' },
  ({ eachType }) => sql`SELECT ${selectList(TYPE_ROOM)} FROM unnest(${eachType}) AS each (type)`,
);

export interface Survey {
  /** The lanes whose jobs may start, each with how many jobs of its type its workspace has running, over all workers. */
  lanes: (Lane & { running: number })[];
  roomByType: Map<string, number>;
  limitedTypes: Set<string>;
  /** Whether a pause or a limit holds, or could hold, any of this worker's jobs. */
  hasHolds: boolean;
  /** When the first rate limit that is full has room again. */
  opensInMs: number;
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
  const levels = levelsOf(slotsByType.keys());
  const types = levels.map(({ type }) => type);
  const ranks = levels.map(({ rank }) => rank);
  const eachType = [...slotsByType.keys()];
  const [[admission], lanes, rooms] = await db.claims.runBatch([
    ADMIT({ types, ranks }),
    FIND_LANES({
      eachType,
      types,
      ranks,
      lastServed: levels.map(({ type, rank }) => turns.lastServed(type, rank)),
      wanted: levels.map(({ type }) => Math.max(slotsByType.get(type) ?? 0, LEAST_WANTED)),
      agent: claimant.agent,
      onlyWorkspace: claimant.workspaceId,
    }),
    FIND_ROOM({ eachType }),
  ]);
  const admitted = admission?.jobs ?? 0;
  const roomByType = new Map(rooms.flatMap(({ type, room }) => (room === null ? [] : [[type, room]])));
  const limitedTypes = new Set(rooms.filter((each) => each.isLimited).map(({ type }) => type));
  const open = lanes.filter(({ type, room }) => (room ?? 1) > 0 && (roomByType.get(type) ?? 1) > 0);
  return {
    lanes: open,
    roomByType,
    limitedTypes,
    hasHolds: open.length < lanes.length || roomByType.size > 0 || limitedTypes.size > 0,
    opensInMs: Math.min(...rooms.map(({ opensInMs }) => opensInMs ?? Infinity)),
    isPartial: lanes.some(({ isLastFound }) => isLastFound),
    isAdmitting: admitted === ADMITTED_AT_ONCE,
    lookups: 4 * levels.length + 3 * lanes.length + admitted,
    ms: rooms.at(-1)?.ms ?? 0,
  };
}
