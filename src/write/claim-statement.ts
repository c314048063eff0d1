import { type SQL, sql } from 'drizzle-orm';
import {
  agentsServedBy,
  countRunning,
  fromLatestStarts,
  fromLimitsOf,
  hasRoom,
  isLimited,
  isPaused,
  isSuspect,
  roomInWorkspace,
  roomOfType,
} from '../db/eligibility.js';
import { jobFields, joinFacts } from '../db/job-fields.js';
import { lockOnName } from '../db/locks.js';
import { type Columns, columnsOf, insertFrom, type RowOf, sameFor, selectList } from '../db/rows.js';
import { processingJobs } from '../db/schema/processing-jobs.js';
import { QUEUED_INDEX, queuedJobs } from '../db/schema/queued-jobs.js';
import { limitedStarts, typeLimits } from '../db/schema/type-limits.js';
import { byShape, statement } from '../db/statement.js';
import { ELAPSED_MS, milliseconds, NOW, secondsSince } from '../db/time.js';

// The statement that checks a plan and takes its jobs. `claim.ts` sends it.

const CLAIM_TYPES = {
  // The claimant
  workerId: 'text',
  agent: 'text',
  onlyWorkspace: 'text',
  leaseMs: 'float8',
  token: 'uuid',
  lockedTypes: 'text[]',
  suspectId: 'bigint',
  // The levels that the plan takes to be empty
  emptyTypes: 'text[]',
  emptyRanks: 'smallint[]',
  // The workspaces that the plan favours
  growthTypes: 'text[]',
  growthWorkspaces: 'text[]',
  growthRunning: 'int[]',
  growthLocks: 'int[]',
  // The plan, by lane
  types: 'text[]',
  agents: 'text[]',
  ranks: 'smallint[]',
  workspaceIds: 'text[]',
  runAts: 'float8[]',
  jobIds: 'bigint[]',
  jobs: 'int[]',
  quotas: 'int[]',
} as const;

/** What the claim's text depends on. Each part is left out where it is not needed, since starting it takes time. */
export interface ClaimShape {
  isDedicated: boolean;
  lanesCompete: boolean;
  /** Whether the survey met a pause or a limit. */
  hasHolds: boolean;
  /** Whether the plan has a limited type. */
  hasLimits: boolean;
  hasGrowth: boolean;
  /** Whether the plan's one lane was announced and not surveyed. Its level is then among the empty ones, apart from that lane. */
  isUnsurveyed: boolean;
}

export function claimedFields(row: Parameters<typeof jobFields>[0] & Pick<Columns<typeof queuedJobs>, 'failures'>) {
  return {
    ...jobFields(row),
    failures: sql<number>`${row.failures}`,
    waitedSeconds: secondsSince(row.runAt),
    traceparent: sql<string | null>`facts.traceparent`,
  };
}

export type ClaimedJob = RowOf<ReturnType<typeof claimedFields>>;

export interface Search {
  /** Whether nothing was claimed because a level that the plan took to be empty is not. */
  isOutranked: boolean;
  /** The types that were not claimed because of a pause, a limit or another worker's claim that the plan did not know of. */
  heldTypes: string[];
  jobs: number;
  /** How long the server took to find the jobs. */
  searchMs: number;
}

/** One row tells of the search, and each other one is a job. */
export type ClaimRow = { search: Search } | ({ search: null } & ClaimedJob);

/** Where several lanes of a workspace compete for the same slots, its longest due jobs get them. */
const LONGEST_DUE_OF_CANDIDATES: SQL = sql`
  SELECT * FROM (
    SELECT *, row_number() OVER (PARTITION BY workspace_id, rank ORDER BY run_at, id) AS place_in_workspace
    FROM (
      SELECT *, row_number() OVER (PARTITION BY workspace_id, rank, type ORDER BY run_at, id) AS place_in_type
      FROM candidates
    ) by_type
    WHERE place_in_type <= share
  ) by_workspace
  WHERE quota IS NULL OR place_in_workspace <= quota`;

export const claimStatement = byShape(
  ({ isDedicated, lanesCompete, hasHolds, hasLimits, hasGrowth, isUnsurveyed }: ClaimShape) =>
    statement<ClaimRow>()(CLAIM_TYPES, (given) => {
      const only = (isNeeded: boolean, part: SQL): SQL => (isNeeded ? part : sql``);
      const claimed = columnsOf(queuedJobs, 'claimed');
      const attempts = sql`${claimed.attempts} + 1`;

      const jobColumns = claimedFields({ ...claimed, attempts });

      const mayBeTaken = sql`(NOT ${isSuspect(queuedJobs.rescues)} OR ${queuedJobs.id} = ${given.suspectId})`;
      const readyAtLevel = sql`${queuedJobs}
      WHERE ${QUEUED_INDEX.ready} AND ${queuedJobs.type} = level.type AND ${queuedJobs.rank} = level.rank AND ${queuedJobs.agent} = agent.name
        ${only(isDedicated, sql`AND ${queuedJobs.workspaceId} = ${given.onlyWorkspace}`)}
        ${only(isUnsurveyed, sql`AND (${queuedJobs.type}, ${queuedJobs.agent}, ${queuedJobs.rank}, ${queuedJobs.workspaceId}) <> (SELECT type, agent, rank, workspace_id FROM lanes)`)}`;
      const workspaceAfter = (previous: SQL): SQL =>
        sql`(SELECT ${queuedJobs.workspaceId} FROM ${readyAtLevel} AND ${queuedJobs.workspaceId} > ${previous} ORDER BY 1 LIMIT 1)`;
      const anyReadyJob = sql`SELECT FROM ${readyAtLevel} AND ${mayBeTaken} FOR UPDATE SKIP LOCKED`;
      const readyJobWithRoom = sql`
      WITH RECURSIVE hops (workspace_id) AS (
        SELECT ${workspaceAfter(sql`''`)} WHERE ${hasRoom(roomOfType(sql`level.type`))}
        UNION ALL SELECT ${workspaceAfter(sql`hops.workspace_id`)} FROM hops WHERE workspace_id IS NOT NULL
      )
      SELECT FROM hops
      WHERE CASE WHEN hops.workspace_id IS NOT NULL AND ${hasRoom(roomInWorkspace(sql`hops.workspace_id`, sql`level.type`))}
        THEN EXISTS (SELECT FROM ${readyAtLevel} AND ${queuedJobs.workspaceId} = hops.workspace_id AND ${mayBeTaken} FOR UPDATE SKIP LOCKED) END`;

      return sql`
      WITH lanes AS MATERIALIZED (
        SELECT * FROM unnest(${given.types}, ${given.agents}, ${given.ranks}, ${given.workspaceIds}, ${given.runAts}, ${given.jobIds}, ${given.jobs}, ${given.quotas})
          AS lane (type, agent, rank, workspace_id, run_at, id, share, quota)
      ),
      -- The survey may be a few milliseconds old. If a job may now start at a higher priority, nothing is claimed.
      outranked AS MATERIALIZED (
        SELECT FROM unnest(${given.emptyTypes}, ${given.emptyRanks}) AS level (type, rank)
        WHERE EXISTS (
          SELECT FROM unnest(${agentsServedBy(given.agent)}) AS agent (name) WHERE EXISTS (${hasHolds ? readyJobWithRoom : anyReadyJob})
        ) OR EXISTS (
          SELECT FROM ${queuedJobs}
          WHERE ${QUEUED_INDEX.scheduled} AND ${queuedJobs.type} = level.type AND ${queuedJobs.rank} = level.rank
            AND ${queuedJobs.runAt} <= ${NOW}
          FOR UPDATE SKIP LOCKED
        )
        LIMIT 1
      ),
      -- Nor is a type claimed that has since been paused or limited, whose room another worker has taken,
      -- or whose neediest workspace another worker has served or is serving.
      ${only(hasLimits, sql`shares AS MATERIALIZED (SELECT DISTINCT type, rank, workspace_id, share FROM lanes),`)}
      held AS MATERIALIZED (
        SELECT type FROM lanes
        WHERE ${isPaused(sql`lanes.workspace_id`, sql`lanes.type`)} OR (type <> ALL(${given.lockedTypes}) AND ${isLimited(sql`lanes.type`)})
        ${only(
          hasLimits,
          sql`UNION ALL SELECT type FROM shares GROUP BY type HAVING sum(share) > ${roomOfType(sql`shares.type`)}
          UNION ALL SELECT type FROM shares GROUP BY type, workspace_id
          HAVING sum(share) > ${roomInWorkspace(sql`shares.workspace_id`, sql`shares.type`)}`,
        )}
        ${only(
          hasGrowth,
          sql`UNION ALL SELECT type
          FROM unnest(${given.growthTypes}, ${given.growthWorkspaces}, ${given.growthRunning}, ${given.growthLocks}) AS growth (type, workspace_id, running, number)
          WHERE NOT pg_try_advisory_xact_lock(${lockOnName(sql`number`)}) OR running < ${countRunning(sql`growth.type`, sql`growth.workspace_id`)}`,
        )}
      ),
      -- Starting at each lane's key passes over the index entries of the jobs that have left it.
      ${lanesCompete ? sql`candidates` : sql`claimed`} AS MATERIALIZED (
        SELECT job.*, lane.share, lane.quota
        FROM lanes lane,
        LATERAL (
          SELECT * FROM ${queuedJobs}
          WHERE ${QUEUED_INDEX.ready} AND ${queuedJobs.type} = lane.type AND ${queuedJobs.agent} = lane.agent
            AND ${queuedJobs.rank} = lane.rank AND ${queuedJobs.workspaceId} = lane.workspace_id
            AND (${queuedJobs.runAt}, ${queuedJobs.id}) >= (to_timestamp(lane.run_at), lane.id) AND ${mayBeTaken}
          ORDER BY ${queuedJobs.runAt}, ${queuedJobs.id} LIMIT lane.share FOR UPDATE SKIP LOCKED
        ) job
        WHERE NOT EXISTS (TABLE outranked) AND lane.type <> ALL(ARRAY(TABLE held))
      ),
      ${only(lanesCompete, sql`claimed AS MATERIALIZED (${LONGEST_DUE_OF_CANDIDATES}),`)}
      deleted AS (DELETE FROM ${queuedJobs} WHERE ${queuedJobs.id} = ANY(ARRAY(SELECT id FROM claimed))),
      started AS (
        ${insertFrom(processingJobs, {
          ...claimed,
          attempts,
          startedAt: NOW,
          leaseEndsAt: sql`clock_timestamp() + ${milliseconds(given.leaseMs)}`,
          token: given.token,
          workerId: given.workerId,
          workerAgent: given.agent,
          isAborted: sql`false`,
          progress: sql`NULL`,
        })}
        FROM claimed
      ),
      ${only(
        hasLimits,
        sql`charged AS (
          ${insertFrom(limitedStarts, {
            type: claimed.type,
            // The rows stay in order even if the clock is set back.
            at: sql`greatest(${NOW}, ${fromLatestStarts(claimed.type, sql`${limitedStarts.at} + interval '1 microsecond'`)})`,
            starts: sql`count(*)`,
            startsSoFar: sql`count(*) + coalesce(${fromLatestStarts(claimed.type, limitedStarts.startsSoFar)}, 0)`,
          })}
          FROM claimed GROUP BY ${claimed.type} HAVING ${fromLimitsOf(claimed.type, sql`${typeLimits.rateStarts}`)} IS NOT NULL
        ),`,
      )}
      search AS (
        SELECT json_build_object(
          'isOutranked', EXISTS (TABLE outranked), 'heldTypes', ARRAY(TABLE held), 'jobs', count(*), 'searchMs', ${ELAPSED_MS}
        ) AS search
        FROM claimed
      )
      ${
        // A worker that is too slow to read a long reply would keep a limit's lock, so it reads its jobs after the commit.
        hasLimits
          ? sql`TABLE search`
          : sql`SELECT search, ${selectList(sameFor(Object.keys(jobColumns), () => sql`NULL`))} FROM search
            UNION ALL SELECT NULL, ${selectList(jobColumns)} FROM claimed ${joinFacts(claimed.id)}`
      }`;
    }),
);
