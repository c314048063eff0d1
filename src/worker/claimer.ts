import { randomUUID } from 'node:crypto';
import { type FreeSlots, type Lane, planClaim, runningKey, type Share, Turns } from '../model/claim-plan.js';
import { groupBy } from '../model/group-by.js';
import type { Claim } from '../model/job.js';
import { type Claimant, type ClaimResult, completeAndClaim } from '../write/claim.js';
import type { ClaimedJob } from '../write/claim-statement.js';
import { type Survey, survey } from '../write/survey.js';
import type { WriteContext } from '../write/write-context.js';
import { HerdGuard } from './herd-guard.js';
import { SearchBudget } from './search-budget.js';

/** A survey lasts ten times as long as it took, within these bounds. The turns among workspaces may lag that far. */
const SURVEY_LASTS = { times: 10, leastMs: 5, mostMs: 20 };
/** A worker with no free slot still surveys this often, which admits the scheduled jobs that have fallen due. */
const FULL_SURVEY_LASTS_MS = 400;

type OfWorkspace = { type: string; workspaceId: string };

const shareKey = (each: OfWorkspace & { rank: number }): string => `${each.rank}\0${runningKey(each)}`;
const quotaKey = ({ rank, workspaceId }: { rank: number; workspaceId: string }): string => `${rank}\0${workspaceId}`;

/** Finds one worker its jobs: it surveys the lanes that have work, plans each one's share, and claims that. */
export class Claimer {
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
    this.#surveyedAt = Math.min(this.#surveyedAt, performance.now() - SURVEY_LASTS.mostMs);
  }

  #needsSurvey(free: FreeSlots): boolean {
    if (this.#lastClaim === 'outdated') return true;
    if (this.#surveyBudget.restMs > 0) return false;
    const knowsOfWork = this.#lanes.some(({ type }) => free.byType.has(type));
    if (this.#lastClaim === 'short') return !knowsOfWork && this.#isPartial && this.#hasClaimedSinceSurvey;
    const age = performance.now() - this.#surveyedAt;
    if (performance.now() >= this.#surveyDueAt) return true;
    // The room under a limit changes with every worker's claims and outcomes.
    if (this.#lanes.some(({ type }) => free.byType.has(type) && this.isLimited(type))) return true;
    return free.total === 0 ? age >= FULL_SURVEY_LASTS_MS : age >= this.#surveyLastsMs || !knowsOfWork;
  }

  async surveyIfNeeded(free: FreeSlots): Promise<void> {
    if (!this.#needsSurvey(free)) return;
    // A survey lasts from its end, unless `forgetSurvey` is called while it is under way.
    this.#surveyedAt = Infinity;
    const startedAt = performance.now();
    try {
      const found = await survey(this.#context, this.#claimant, this.#slotsByType, this.#turns);
      if (this.#claimBudget.restMs === 0) this.#lockedShares.clear();
      this.#lanes = found.lanes.filter(
        (lane) => this.#lockedShares.size === 0 || !this.#lockedShares.has(shareKey(lane)),
      );
      this.#running = new Map(found.lanes.map((lane) => [runningKey(lane), lane.running]));
      const lastsMs = SURVEY_LASTS.times * (performance.now() - startedAt);
      this.#surveyLastsMs = Math.min(Math.max(lastsMs, SURVEY_LASTS.leastMs), SURVEY_LASTS.mostMs);
      this.#isPartial = found.isPartial;
      this.#holds = found;
      this.#surveyDueAt = found.isAdmitting ? 0 : performance.now() + found.opensInMs;
      this.#hasClaimedSinceSurvey = false;
      this.#surveyBudget.spend(found.ms, found.lookups);
    } finally {
      this.#surveyedAt = Math.min(this.#surveyedAt, performance.now());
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
  async completeAndClaim(completed: readonly Claim[], free: FreeSlots): Promise<ClaimResult & { token: string }> {
    const { roomByType, hasHolds } = this.#holds;
    const running = (type: string, workspaceId: string): number =>
      this.#running.get(runningKey({ type, workspaceId })) ?? 0;
    const plan = planClaim({ lanes: this.#lanes, free, running, roomByType, turns: this.#turns });
    const { shares } = plan;
    const emptyLevels = this.#claimBudget.restMs > 0 ? [] : plan.emptyLevels;
    const limitedTypes = [...new Set(shares.map(({ type }) => type))].filter((type) => this.isLimited(type));
    const growth = this.#herdGuard.growthIn(shares, running);
    const token = randomUUID();
    const request = { claimant: this.#claimant, token, completed, shares, emptyLevels, hasHolds, limitedTypes, growth };
    const result = await completeAndClaim(this.#context, request);

    const { jobs, isOutranked, heldTypes } = result;
    this.#claimBudget.spend(result.searchMs, 3 * (emptyLevels.length + shares.length) + jobs.length);
    this.#hasClaimedSinceSurvey ||= jobs.length > 0;
    if (growth.some(({ type }) => heldTypes.includes(type))) this.#herdGuard.noteConflict();
    for (const turn of isOutranked ? [] : plan.turns) {
      if (!heldTypes.includes(turn.type)) this.#turns.serve(turn);
    }
    this.#lastClaim = isOutranked || heldTypes.length > 0 ? 'outdated' : this.#learnFrom(shares, jobs);
    for (const type of limitedTypes) {
      if (jobs.some((job) => job.type === type)) this.#forgetLanesOf(type);
    }
    return { ...result, token };
  }

  /** Only a survey can tell what room a limited type has left, and when it has more. */
  #forgetLanesOf(type: string): void {
    this.#lanes = this.#lanes.filter((lane) => lane.type !== type);
    this.#surveyDueAt = 0;
  }

  /** Moves each lane's key past the jobs that were claimed, and drops the lanes that had too few. */
  #learnFrom(plan: Share[], jobs: ClaimedJob[]): 'full' | 'short' {
    const jobsByShare = groupBy(jobs, shareKey);
    const jobsByQuota = groupBy(plan.some(({ quota }) => quota) ? jobs : [], quotaKey);
    const emptied = new Set<Lane>();
    for (const share of plan) {
      const claimed = jobsByShare.get(shareKey(share)) ?? [];
      this.#addRunning(share, claimed.length);
      for (const lane of share.lanes) {
        const last = claimed.findLast(({ agent }) => (agent ?? '') === lane.agent);
        if (last) Object.assign(lane, { runAt: last.runAt, jobId: last.jobId });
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
