import { randomUUID } from 'node:crypto';
import { type SQL, sql } from 'drizzle-orm';
import { type JobRow, jobFields, joinFacts, toJob } from '../db/job-fields.js';
import { columnsOf, insertFrom, selectList } from '../db/rows.js';
import { finishedJobs } from '../db/schema/finished-jobs.js';
import { processingJobs } from '../db/schema/processing-jobs.js';
import { QUEUED_INDEX, queuedJobs } from '../db/schema/queued-jobs.js';
import { byShape, type Statement, statement } from '../db/statement.js';
import { ELAPSED_MS, milliseconds, NOW } from '../db/time.js';
import type { Level, Share } from '../model/claim-plan.js';
import type { Claim, Job } from '../model/job.js';
import { compareJobIds } from '../model/job-id.js';
import { CLAIM_LISTS, claimListsOf, released, releaseIfStillHeld, skippedJobs } from './held-jobs.js';
import { freeUniqueKeys } from './insert-jobs.js';
import type { WriteContext } from './write-context.js';

/** Who claims. */
export interface Claimant {
  workerId: string;
  agent: string;
  /** Set when the worker is dedicated to one workspace. */
  workspaceId: string | undefined;
  leaseMs: number;
}

const COMPLETE = statement<{ jobId: string }>()(
  CLAIM_LISTS,
  (claims) => sql`
    WITH ${releaseIfStillHeld(claims)},
    finished AS (
      ${insertFrom(finishedJobs, { ...released, finishedAt: NOW, isCancelled: sql`false`, cancelId: sql`NULL` })}
      FROM released
    ),
    freed AS (${freeUniqueKeys(sql`SELECT id FROM released`)})
    ${skippedJobs(claims)}`,
);

const CLAIM_TYPES = {
  // The claimant
  workerId: 'text',
  agent: 'text',
  onlyWorkspace: 'text',
  leaseMs: 'float8',
  token: 'uuid',
  // The levels that the plan takes to be empty
  emptyTypes: 'text[]',
  emptyRanks: 'smallint[]',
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

/** Every row tells of the search. When nothing was claimed, there is one row with no job. */
type ClaimRow = { isOutranked: boolean; searchMs: number } & (JobRow | { jobId: null });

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

const claimStatement = byShape(({ isDedicated, lanesCompete }: { isDedicated: boolean; lanesCompete: boolean }) =>
  statement<ClaimRow>()(CLAIM_TYPES, (given) => {
    const claimed = columnsOf(queuedJobs, 'claimed');
    const attempts = sql`${claimed.attempts} + 1`;
    return sql`
      -- The survey may be a few milliseconds old. If a job has come to a higher priority since, nothing is claimed.
      WITH outranked AS MATERIALIZED (
        SELECT FROM unnest(${given.emptyTypes}, ${given.emptyRanks}) AS level (type, rank)
        WHERE EXISTS (
          SELECT FROM ${queuedJobs}
          WHERE ${QUEUED_INDEX.ready} AND ${queuedJobs.type} = level.type AND ${queuedJobs.rank} = level.rank
            AND ${queuedJobs.agent} = ANY(ARRAY['', ${given.agent}])
            AND ${isDedicated ? sql`${queuedJobs.workspaceId} = ${given.onlyWorkspace}` : sql`true`}
          FOR UPDATE SKIP LOCKED
        ) OR EXISTS (
          SELECT FROM ${queuedJobs}
          WHERE ${QUEUED_INDEX.scheduled} AND ${queuedJobs.type} = level.type AND ${queuedJobs.rank} = level.rank
            AND ${queuedJobs.runAt} <= ${NOW}
          FOR UPDATE SKIP LOCKED
        )
        LIMIT 1
      ),
      -- Starting at each lane's key passes over the index entries of the jobs that have left it.
      candidates AS (
        SELECT job.*, lane.share, lane.quota
        FROM unnest(${given.types}, ${given.agents}, ${given.ranks}, ${given.workspaceIds}, ${given.runAts}, ${given.jobIds}, ${given.jobs}, ${given.quotas})
          AS lane (type, agent, rank, workspace_id, run_at, id, share, quota),
        LATERAL (
          SELECT * FROM ${queuedJobs}
          WHERE ${QUEUED_INDEX.ready} AND ${queuedJobs.type} = lane.type AND ${queuedJobs.agent} = lane.agent
            AND ${queuedJobs.rank} = lane.rank AND ${queuedJobs.workspaceId} = lane.workspace_id
            AND (${queuedJobs.runAt}, ${queuedJobs.id}) >= (to_timestamp(lane.run_at), lane.id)
          ORDER BY ${queuedJobs.runAt}, ${queuedJobs.id} LIMIT lane.share FOR UPDATE SKIP LOCKED
        ) job
        WHERE NOT EXISTS (TABLE outranked)
      ),
      claimed AS MATERIALIZED (${lanesCompete ? LONGEST_DUE_OF_CANDIDATES : sql`TABLE candidates`}),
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
      search AS MATERIALIZED (
        SELECT EXISTS (TABLE outranked) AS "isOutranked", ${ELAPSED_MS} AS "searchMs" FROM (SELECT count(*) FROM claimed) done
        WHERE done.count >= 0
      )
      SELECT search.*, job.*
      FROM search LEFT JOIN (SELECT ${selectList(jobFields({ ...claimed, attempts }))} FROM claimed ${joinFacts(claimed.id)}) job ON true`;
  }),
);

export interface ClaimRequest {
  claimant: Claimant;
  completed: readonly Claim[];
  plan: readonly Share[];
  emptyLevels: readonly Level[];
}

export interface ClaimResult {
  /** The completed jobs that were locked just then, and must be sent again. */
  skippedJobIds: string[];
  /** In the order in which they should start. */
  jobs: Job[];
  /** The same jobs, with the exact keys that they had in their lanes. */
  rows: JobRow[];
  token: string;
  /** Whether nothing was claimed because a level that the plan took to be empty is not. */
  isOutranked: boolean;
  /** How long the server took to find the jobs. */
  searchMs: number;
}

function claimOf({ claimant, plan, emptyLevels }: ClaimRequest, token: string): Statement<ClaimRow> {
  const lanes = plan.flatMap((share) => share.lanes.map((lane) => ({ lane, share })));
  const shape = {
    isDedicated: claimant.workspaceId !== undefined,
    lanesCompete: plan.some((share) => share.lanes.length > 1 || share.quota !== undefined),
  };
  return claimStatement(shape)({
    workerId: claimant.workerId,
    agent: claimant.agent,
    onlyWorkspace: claimant.workspaceId,
    leaseMs: claimant.leaseMs,
    token,
    emptyTypes: emptyLevels.map(({ type }) => type),
    emptyRanks: emptyLevels.map(({ rank }) => rank),
    types: lanes.map(({ lane }) => lane.type),
    agents: lanes.map(({ lane }) => lane.agent),
    ranks: lanes.map(({ lane }) => lane.rank),
    workspaceIds: lanes.map(({ lane }) => lane.workspaceId),
    runAts: lanes.map(({ lane }) => lane.runAt),
    jobIds: lanes.map(({ lane }) => lane.jobId),
    jobs: lanes.map(({ share }) => share.jobs),
    quotas: lanes.map(({ share }) => share.quota ?? null),
  });
}

/** One round trip and one commit both empty slots and fill them. */
export async function completeAndClaim({ db }: WriteContext, request: ClaimRequest): Promise<ClaimResult> {
  const token = randomUUID();
  const [skipped, rows] = await db.claims.runBatch([
    request.completed.length > 0 && COMPLETE(claimListsOf(request.completed)),
    request.plan.length > 0 && claimOf(request, token),
  ]);
  const claimed = rows.filter((row) => row.jobId !== null);
  claimed.sort((a, b) => b.rank - a.rank || a.runAt - b.runAt || compareJobIds(a.jobId, b.jobId));
  return {
    skippedJobIds: skipped.map(({ jobId }) => jobId),
    jobs: claimed.map(toJob),
    rows: claimed,
    token,
    isOutranked: rows[0]?.isOutranked ?? false,
    searchMs: rows[0]?.searchMs ?? 0,
  };
}
