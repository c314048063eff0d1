import { sql } from 'drizzle-orm';
import { SET_CLAIMING } from '../db/claiming.js';
import { joinFacts, toJob } from '../db/job-fields.js';
import { CLAIM_LOCK, isLockTimeout, lockNumberOf, lockOnName, lockTimeout } from '../db/locks.js';
import { selectList } from '../db/rows.js';
import { PROCESSING_INDEX, processingJobs } from '../db/schema/processing-jobs.js';
import { type Statement, statement } from '../db/statement.js';
import { type Level, runningKey, type Share } from '../model/claim-plan.js';
import type { Job } from '../model/job.js';
import { compareJobIds } from '../model/job-id.js';
import {
  type ClaimedJob,
  type ClaimRow,
  type ClaimShape,
  claimedFields,
  claimStatement,
  type Search,
} from './claim-statement.js';
import { type Completion, completeIfStillHeld, findSkipped } from './complete.js';
import type { Skipped } from './held-jobs.js';
import type { WriteContext } from './write-context.js';

/** Who claims. */
export interface Claimant {
  workerId: string;
  agent: string;
  /** Set when the worker is dedicated to one workspace. */
  workspaceId: string | undefined;
  leaseMs: number;
}

/** A statement of its own, so that the claim sees every pause, limit and claim that committed while this waited. */
const LOCK = statement()(
  { tokenLock: 'int' },
  ({ tokenLock }) =>
    sql`SELECT pg_advisory_xact_lock_shared(${CLAIM_LOCK}), pg_try_advisory_xact_lock(${lockOnName(tokenLock)}), ${SET_CLAIMING}`,
);

/** The same for the locks that only some claims need. */
const LOCK_NAMES = statement()(
  { limitLocks: 'int[]', growthLocks: 'int[]' },
  ({ limitLocks, growthLocks }) => sql`
    SELECT (SELECT count(pg_advisory_xact_lock(${lockOnName(sql`number`)})) FROM unnest(${limitLocks}) number),
      (SELECT count(pg_try_advisory_xact_lock(${lockOnName(sql`number`)})) FROM unnest(${growthLocks}) number)`,
);

/** A token is random already, so it needs no hashing. */
function lockNumberOfToken(token: string): number {
  return Number.parseInt(token.slice(0, 8), 16) | 0;
}

const FIND_CLAIMED = statement<ClaimedJob>()(
  { token: 'uuid', workspaceIds: 'text[]', types: 'text[]' },
  ({ token, workspaceIds, types }) => sql`
    SELECT ${selectList(claimedFields(processingJobs))} FROM ${processingJobs} ${joinFacts(processingJobs.id)}
    WHERE ${PROCESSING_INDEX} AND ${processingJobs.workspaceId} = ANY(${workspaceIds}) AND ${processingJobs.type} = ANY(${types})
      AND ${processingJobs.token} = ${token}`,
);

/** A workspace that the plan favours because it had this few jobs of a type running. */
export interface Growth {
  type: string;
  workspaceId: string;
  running: number;
}

export interface ClaimRequest {
  claimant: Claimant;
  /** Drawn at random for this claim. */
  token: string;
  completed: readonly Completion[];
  shares: readonly Share[];
  emptyLevels: readonly Level[];
  /** Whether its one share is for a job that was announced, with no survey. */
  isUnsurveyed: boolean;
  hasHolds: boolean;
  /** The types among the shares that have limits. */
  limitedTypes: readonly string[];
  growth: readonly Growth[];
  /** The one suspect that it may take. */
  suspectId: string | undefined;
}

export interface ClaimResult extends Omit<Search, 'jobs'> {
  /** The completed jobs that were not recorded. */
  skipped: Skipped[];
  /** In the order in which they should start. */
  jobs: ClaimedJob[];
}

const NO_SEARCH: Search = { isOutranked: false, heldTypes: [], jobs: 0, searchMs: 0 };

function claimOf(request: ClaimRequest, growthLocks: number[]): Statement<ClaimRow> {
  const { claimant, token, shares, emptyLevels, hasHolds, limitedTypes, growth } = request;
  const lanes = shares.flatMap((share) => share.lanes.map((lane) => ({ lane, share })));
  const shape: ClaimShape = {
    isDedicated: claimant.workspaceId !== undefined,
    lanesCompete: shares.some((share) => share.lanes.length > 1 || share.quota !== undefined),
    hasHolds,
    hasLimits: limitedTypes.length > 0,
    hasGrowth: growth.length > 0,
    isUnsurveyed: request.isUnsurveyed,
  };
  return claimStatement(shape)({
    workerId: claimant.workerId,
    agent: claimant.agent,
    onlyWorkspace: claimant.workspaceId,
    leaseMs: claimant.leaseMs,
    token,
    lockedTypes: limitedTypes,
    suspectId: request.suspectId,
    emptyTypes: emptyLevels.map(({ type }) => type),
    emptyRanks: emptyLevels.map(({ rank }) => rank),
    growthTypes: growth.map(({ type }) => type),
    growthWorkspaces: growth.map(({ workspaceId }) => workspaceId),
    growthRunning: growth.map(({ running }) => running),
    growthLocks,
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

function inStartingOrder(jobs: ClaimedJob[]): ClaimedJob[] {
  return jobs.sort((a, b) => b.rank - a.rank || a.runAt - b.runAt || compareJobIds(a.jobId, b.jobId));
}

/** The jobs that a claim has taken, and that are still held under its token. */
async function findClaimed({ db }: WriteContext, { token, shares }: ClaimRequest): Promise<ClaimedJob[]> {
  const workspaceIds = shares.map(({ workspaceId }) => workspaceId);
  return inStartingOrder(
    await db.claims.run(FIND_CLAIMED({ token, workspaceIds, types: shares.map(({ type }) => type) })),
  );
}

const WAIT_FOR_CLAIM = statement()(
  { tokenLock: 'int' },
  ({ tokenLock }) => sql`SELECT pg_advisory_xact_lock(${lockOnName(tokenLock)})`,
);
/** A claim that takes longer is stuck sending its reply, and will not commit. */
const LOST_CLAIM_MS = 2000;

/** The jobs of a claim whose reply was lost. The server may still be at work on it, so this waits for that first. */
export async function recoverClaim(context: WriteContext, request: ClaimRequest): Promise<ClaimedJob[]> {
  try {
    await context.db.claims.runBatch([
      lockTimeout(LOST_CLAIM_MS),
      WAIT_FOR_CLAIM({ tokenLock: lockNumberOfToken(request.token) }),
    ]);
  } catch (error) {
    if (!isLockTimeout(error)) throw error;
  }
  return findClaimed(context, request);
}

/** One round trip and one commit both empty slots and fill them. */
export async function completeAndClaim(context: WriteContext, request: ClaimRequest): Promise<ClaimResult> {
  const isClaiming = request.shares.length > 0;
  // Every worker takes these locks in the same order, so none deadlocks.
  const limitLocks = request.limitedTypes.map(lockNumberOf).sort((a, b) => a - b);
  const growthLocks = request.growth.map((each) => lockNumberOf(runningKey(each)));
  const [[completion], , , rows] = await context.db.claims.runBatch([
    request.completed.length > 0 && completeIfStillHeld(request.completed),
    isClaiming && LOCK({ tokenLock: lockNumberOfToken(request.token) }),
    limitLocks.length + growthLocks.length > 0 && LOCK_NAMES({ limitLocks, growthLocks }),
    isClaiming && claimOf(request, growthLocks),
  ]);
  const search = rows.find((row) => row.search !== null)?.search ?? NO_SEARCH;
  const given = rows.filter((row) => row.search === null);
  const hasSkipped = (completion?.jobs ?? 0) < request.completed.length;
  return {
    ...search,
    skipped: hasSkipped ? await context.db.claims.run(findSkipped(request.completed)) : [],
    jobs: given.length < search.jobs ? await findClaimed(context, request) : inStartingOrder(given),
  };
}

/** The job as its handler is given it. */
export function jobOf(claimed: ClaimedJob): Job {
  return toJob(claimed);
}
