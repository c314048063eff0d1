import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  type FreeSlots,
  type Lane,
  type LaneName,
  levelsOf,
  planClaim,
  runningKey,
  type Share,
  Turns,
} from '../model/claim-plan.js';
import { type Claimant, type ClaimRequest, completeAndClaim, recoverClaim } from '../write/claim.js';
import type { ClaimedJob } from '../write/claim-statement.js';
import type { Completion } from '../write/complete.js';
import type { Skipped } from '../write/held-jobs.js';
import { isRefusal } from '../write/outcomes.js';
import { type Survey, survey } from '../write/survey.js';
import type { WriteContext } from '../write/write-context.js';
import { HerdGuard } from './herd-guard.js';
import { SearchBudget } from './search-budget.js';
import { suspectPermit } from './suspect-permit.js';

/**
 * A survey lasts a multiple of the time that it took, within these bounds, or until work is announced. The turns among
 * workspaces may lag that far, so one that has not found them all lasts less long.
 */
const SURVEY_LASTS = { times: 20, timesIfPartial: 10, leastMs: 5, mostMs: 20 };
/** A worker with no free slot still surveys this often, which admits the scheduled jobs that have fallen due. */
const FULL_SURVEY_LASTS_MS = 400;

type OfWorkspace = { type: string; workspaceId: string };

const shareKey = (each: OfWorkspace & { rank: number }): string => `${each.rank}\0${runningKey(each)}`;
const quotaKey = ({ rank, workspaceId }: { rank: number; workspaceId: string }): string => `${rank}\0${workspaceId}`;

/** A claim that has been sent, and whose jobs are not known yet. Heartbeats name it, so that it does not lapse meanwhile. */
export interface PendingClaim extends ClaimRequest {
  /** When, on this process's monotonic clock, it lapses unless renewed. */
  lapsesAt: number;
}

/** The jobs that one claim has taken. */
export interface Claimed {
  claim: PendingClaim;
  jobs: ClaimedJob[];
}

/** Finds one worker its jobs: it surveys the lanes that have work, plans each one's share, and claims that. */
export class Claimer {
  pendingClaim: PendingClaim | undefined;
  readonly #context: WriteContext;
  readonly #claimant: Claimant;
  readonly #slotsByType: Map<string, number>;
  readonly #turns = new Turns();
  readonly #herdGuard = new HerdGuard();
  readonly #surveyBudget = new SearchBudget();
  readonly #claimBudget = new SearchBudget();
  /** The shares whose jobs were all locked, and slow to pass over. They are left out while the claim budget is spent. */
  readonly #lockedShares = new Set<string>();

  // What the last survey found, kept up to date with this worker's own claims and outcomes
  #lanes: Lane[] = [];
  #running = new Map<string, number>();
  #holds: Pick<Survey, 'roomByType' | 'limitedTypes' | 'hasHolds'> = {
    roomByType: new Map(),
    limitedTypes: new Set(),
    hasHolds: false,
  };
  #surveyedAt = -Infinity;
  /** When another survey is known to be worth making, even if nothing else happens. */
  #surveyDueAt = Infinity;
  #surveyLastsMs = SURVEY_LASTS.leastMs;
  #isPartial = false;
  #hasClaimedSinceSurvey = false;
  /** Whether work may have come since the last survey began. */
  #hasNews = false;
  /** The lane of the one job that is known to have come since then. */
  #announced: LaneName | undefined;
  /** Whether the next claim is for that lane, in place of a survey. */
  #isSkippingSurvey = false;

  /** How the last claim went. After a short one, the other lanes that are known get their chance before the next survey. */
  #lastClaim: 'full' | 'short' | 'outdated' = 'full';

  constructor(context: WriteContext, claimant: Claimant, slotsByType: Map<string, number>) {
    this.#context = context;
    this.#claimant = claimant;
    this.#slotsByType = slotsByType;
  }

  /** How soon it is worth claiming again, even if no slot frees and no work is announced. */
  get nextClaimInMs(): number {
    if (this.#lastClaim !== 'full') return 0;
    const { restMs } = this.#surveyBudget;
    return restMs > 0 ? restMs : Math.max(0, this.#surveyDueAt - performance.now());
  }

  isLimited(type: string): boolean {
    return this.#holds.limitedTypes.has(type);
  }

  /** For when work may have come that the last survey did not see. */
  forgetSurvey(): void {
    this.#hasNews = true;
  }

  /** For when one job has come to this lane. Says whether this worker may take it. */
  noteNewJob(lane: LaneName): boolean {
    const { agent, workspaceId = lane.workspaceId } = this.#claimant;
    if (lane.workspaceId !== workspaceId || !['', agent].includes(lane.agent)) return false;
    // A job that this process has enqueued is announced twice: at once, and by the database.
    if (this.#announced && !isDeepStrictEqual(this.#announced, lane)) this.forgetSurvey();
    this.#announced = lane;
    return true;
  }

  /** A worker that knows of no other work goes straight for an announced job. Its claim makes sure that there is none. */
  #trySkippingSurvey(free: FreeSlots): boolean {
    const lane = this.#announced;
    this.#announced = undefined;
    if (!lane) return false;
    const isIdle = !this.#hasNews && this.#lastClaim !== 'outdated' && performance.now() < this.#surveyDueAt;
    // The claim looks past the lane's own jobs, of which a pause or a limit may hold very many.
    const isQuick = !this.#holds.hasHolds && this.#surveyBudget.restMs === 0 && this.#claimBudget.restMs === 0;
    this.#isSkippingSurvey = isIdle && isQuick && free.byType.has(lane.type) && this.#lanes.length === 0;
    if (this.#isSkippingSurvey) this.#lanes = [{ ...lane, runAt: 0, jobId: '0', startsWithSuspect: false, room: null }];
    else this.forgetSurvey();
    return this.#isSkippingSurvey;
  }

  #needsSurvey(free: FreeSlots): boolean {
    if (this.#lastClaim === 'outdated') return true;
    if (this.#surveyBudget.restMs > 0) return false;
    const knowsOfWork = this.#lanes.some(({ type }) => free.byType.has(type));
    if (this.#lastClaim === 'short')
      return !knowsOfWork && (this.#hasNews || (this.#isPartial && this.#hasClaimedSinceSurvey));
    const age = performance.now() - this.#surveyedAt;
    if (performance.now() >= this.#surveyDueAt) return true;
    // The room under a limit changes with every worker's claims and outcomes.
    if (this.#lanes.some(({ type }) => free.byType.has(type) && this.isLimited(type))) return true;
    return free.total === 0 ? age >= FULL_SURVEY_LASTS_MS : this.#hasNews || age >= this.#surveyLastsMs || !knowsOfWork;
  }

  async surveyIfNeeded(free: FreeSlots): Promise<void> {
    if (!this.#trySkippingSurvey(free) && this.#needsSurvey(free)) await this.survey();
  }

  async survey(): Promise<void> {
    this.#hasNews = false;
    this.#isSkippingSurvey = false;
    const startedAt = performance.now();
    try {
      const found = await survey(this.#context, this.#claimant, this.#slotsByType, this.#turns);
      if (this.#claimBudget.restMs === 0) this.#lockedShares.clear();
      this.#lanes = found.lanes.filter(
        (lane) => this.#lockedShares.size === 0 || !this.#lockedShares.has(shareKey(lane)),
      );
      this.#running = new Map(found.lanes.map((lane) => [runningKey(lane), lane.running]));
      const lastsMs =
        (found.isPartial ? SURVEY_LASTS.timesIfPartial : SURVEY_LASTS.times) * (performance.now() - startedAt);
      this.#surveyLastsMs = Math.min(Math.max(lastsMs, SURVEY_LASTS.leastMs), SURVEY_LASTS.mostMs);
      this.#isPartial = found.isPartial;
      this.#holds = found;
      this.#surveyDueAt = found.isAdmitting ? 0 : performance.now() + found.opensInMs;
      this.#hasClaimedSinceSurvey = false;
      this.#surveyBudget.spend(found.ms, found.lookups);
      this.#surveyedAt = performance.now();
    } catch (error) {
      this.forgetSurvey();
      throw error;
    }
  }

  /** For an attempt that the last survey counted as running, or that has started since. */
  noteEnded(attempt: OfWorkspace): void {
    this.#addRunning(attempt, -1);
    this.#herdGuard.noteEnded(attempt);
    if (this.isLimited(attempt.type)) this.#surveyDueAt = 0;
  }

  #addRunning(job: OfWorkspace, jobs: number): void {
    const key = runningKey(job);
    const running = this.#running.get(key);
    if (running !== undefined) this.#running.set(key, running + jobs);
  }

  /** Records the completions, and claims for the free slots. */
  async completeAndClaim(completed: readonly Completion[], free: FreeSlots): Promise<Claimed & { skipped: Skipped[] }> {
    const { roomByType, hasHolds } = this.#holds;
    const running = (type: string, workspaceId: string): number =>
      this.#running.get(runningKey({ type, workspaceId })) ?? 0;
    const plan = planClaim({ lanes: this.#lanes, free, running, roomByType, turns: this.#turns });
    const { shares } = plan;
    const isUnsurveyed = this.#isSkippingSurvey;
    this.#isSkippingSurvey = false;
    const emptyLevels = isUnsurveyed
      ? levelsOf(free.byType.keys())
      : this.#claimBudget.restMs > 0
        ? []
        : plan.emptyLevels;
    const limitedTypes = [...new Set(shares.map(({ type }) => type))].filter((type) => this.isLimited(type));
    const growth = this.#herdGuard.growthIn(shares, running);
    const token = randomUUID();
    const suspect = shares.flatMap((share) => share.lanes).find((lane) => lane.startsWithSuspect);
    const suspectId = suspect && suspectPermit.tryTake(token) ? suspect.jobId : undefined;
    const claimant = this.#claimant;
    const lapsesAt = performance.now() + claimant.leaseMs;
    const claim = {
      claimant,
      token,
      completed,
      shares,
      emptyLevels,
      isUnsurveyed,
      hasHolds,
      limitedTypes,
      growth,
      suspectId,
      lapsesAt,
    };
    if (shares.length > 0) this.pendingClaim = claim;
    const result = await completeAndClaim(this.#context, claim).catch((error) => {
      // After any other error it may have committed, and stays pending until it is recovered.
      if (isRefusal(error)) this.#settle(claim, []);
      throw error;
    });

    const { jobs, isOutranked, heldTypes } = result;
    this.#claimBudget.spend(result.searchMs, 3 * (emptyLevels.length + shares.length) + jobs.length);
    this.#hasClaimedSinceSurvey ||= jobs.length > 0;
    if (growth.some(({ type }) => heldTypes.includes(type))) this.#herdGuard.noteConflict();
    for (const turn of isOutranked ? [] : plan.turns) {
      if (!heldTypes.includes(turn.type)) this.#turns.serve(turn);
    }
    this.#lastClaim = isOutranked || heldTypes.length > 0 ? 'outdated' : this.#learnFrom(shares, jobs);
    if (isUnsurveyed) this.#lanes = [];
    for (const type of limitedTypes) {
      if (jobs.some((job) => job.type === type)) this.#forgetLanesOf(type);
    }
    return { ...this.#settle(claim, jobs), skipped: result.skipped };
  }

  /** Gives up the permit of the claim with this token, if it has that. The suspects that were passed over come next. */
  releaseSuspect(token: string): void {
    suspectPermit.release(token);
    this.#lastClaim = 'outdated';
  }

  /** After a claim has failed: the jobs that it took, if it committed and only its reply was lost. */
  async recover(claim: PendingClaim): Promise<Claimed> {
    const jobs = await recoverClaim(this.#context, claim);
    this.#lastClaim = 'outdated';
    return this.#settle(claim, jobs);
  }

  /** If the claim took its suspect, it keeps the permit until that job's outcome is recorded. */
  #settle(claim: PendingClaim, jobs: ClaimedJob[]): Claimed {
    this.pendingClaim = undefined;
    if (claim.suspectId && !jobs.some(({ jobId }) => jobId === claim.suspectId)) suspectPermit.release(claim.token);
    return { claim, jobs };
  }

  /** Only a survey can tell what room a limited type has left, and when it has more. */
  #forgetLanesOf(type: string): void {
    this.#lanes = this.#lanes.filter((lane) => lane.type !== type);
    this.#surveyDueAt = 0;
  }

  /** Moves each lane's key past the jobs that were claimed, and drops the lanes that had too few. */
  #learnFrom(plan: Share[], jobs: ClaimedJob[]): 'full' | 'short' {
    const jobsByShare = Map.groupBy(jobs, shareKey);
    const jobsByQuota = Map.groupBy(plan.some(({ quota }) => quota) ? jobs : [], quotaKey);
    const emptied = new Set<Lane>();
    for (const share of plan) {
      const claimed = jobsByShare.get(shareKey(share)) ?? [];
      this.#addRunning(share, claimed.length);
      for (const lane of share.lanes) {
        const last = claimed.findLast(({ agent }) => (agent ?? '') === lane.agent);
        if (last) Object.assign(lane, { runAt: last.runAt, jobId: last.jobId, startsWithSuspect: false });
      }
      const isQuotaFilled = share.quota !== undefined && jobsByQuota.get(quotaKey(share))?.length === share.quota;
      if (claimed.length === share.jobs || isQuotaFilled) continue;
      for (const lane of share.lanes) emptied.add(lane);
      if (this.#claimBudget.restMs > 0 && claimed.length === 0) this.#lockedShares.add(shareKey(share));
    }
    if (emptied.size === 0) return 'full';
    this.#lanes = this.#lanes.filter((lane) => !emptied.has(lane));
    return 'short';
  }
}
