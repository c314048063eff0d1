import { RANKS } from './priority.js';

// Decides who gets a worker's free slots: priority first, then fairness among workspaces, within the room that limits leave.

/** The ready jobs of one type, agent, priority and workspace, in the order in which they fell due. */
export interface LaneName {
  type: string;
  /** Empty for the jobs that any worker may take. */
  agent: string;
  rank: number;
  workspaceId: string;
}

export interface Lane extends LaneName {
  /** The key of its first job, as last seen: its `runAt` in seconds since 1970, and its id. */
  runAt: number;
  jobId: string;
  /** Whether that job may be what kills its process. */
  startsWithSuspect: boolean;
  /** How many more jobs of this type its workspace may start. Null for any number. */
  room: number | null;
}

export interface FreeSlots {
  /** Only the types that have any. */
  byType: Map<string, number>;
  /** May be less than their sum. */
  total: number;
}

/** The slots that one workspace gets for one type and priority. */
export interface Share {
  type: string;
  rank: number;
  workspaceId: string;
  /** Its unassigned jobs, those of the worker's own agent, or both. The longest due go first. */
  lanes: Lane[];
  jobs: number;
  /** Whether other workspaces want these slots too. */
  isContested: boolean;
  /** Set when the worker's capacity is short: how many jobs the workspace gets at this priority over all its shares. */
  quota?: number;
}

/** Running jobs are counted by type and workspace. */
export function runningKey({ type, workspaceId }: { type: string; workspaceId: string }): string {
  return `${type}\0${workspaceId}`;
}

/** Stands for all types together, whose workspaces take turns too when the types share a capacity. */
const ALL_TYPES = '';

/** A type at one priority. */
export interface Level {
  type: string;
  rank: number;
}

/** Each of these types at every priority, highest first. */
export function levelsOf(types: Iterable<string>): Level[] {
  const all = [...types];
  return RANKS.flatMap((rank) => all.map((type) => ({ type, rank })));
}

interface Turn extends Level {
  workspaceId: string;
}

/** Whose turn it is: the workspace that was served last, for each type and priority. */
export class Turns {
  readonly #lastServed = new Map<string, string>();

  lastServed(type: string, rank: number): string {
    return this.#lastServed.get(`${rank}:${type}`) ?? '';
  }

  serve({ type, rank, workspaceId }: Turn): void {
    this.#lastServed.set(`${rank}:${type}`, workspaceId);
  }
}

export interface PlanInput {
  lanes: readonly Lane[];
  free: FreeSlots;
  /** How many jobs of a type a workspace has running, over all workers. */
  running: (type: string, workspaceId: string) => number;
  /** How many more jobs may start, over all workspaces, of each type that has such a limit. */
  roomByType: Map<string, number>;
  turns: Turns;
}

export interface Plan {
  /** Highest priority first. */
  shares: Share[];
  /** The levels that it takes to have no job that may start. Such a job would have had a slot before one in the plan. */
  emptyLevels: Level[];
  /** The turns that it uses up, in order. */
  turns: Turn[];
}

interface Contender {
  workspaceId: string;
  running: number;
  /** The most slots that it could use. */
  most: number;
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

/**
 * Gives each slot to a workspace with the fewest running, and to equals in turn, starting after the one
 * that was served last. The result is ordered by when each workspace got its last slot.
 */
function shareOut(slots: number, contenders: Contender[], lastServed: string): Map<string, number> {
  const [only] = contenders;
  if (only && contenders.length === 1) return new Map([[only.workspaceId, Math.min(slots, only.most)]]);

  const byName = contenders.toSorted((a, b) => (a.workspaceId < b.workspaceId ? -1 : 1));
  const inTurn = [
    ...byName.filter(({ workspaceId }) => workspaceId > lastServed),
    ...byName.filter(({ workspaceId }) => workspaceId <= lastServed),
  ];
  const given = new Map<string, number>();
  const givenTo = ({ workspaceId }: Contender): number => given.get(workspaceId) ?? 0;
  let left = slots;
  for (
    let wanting = inTurn;
    left > 0 && wanting.length > 0;
    wanting = wanting.filter((each) => givenTo(each) < each.most)
  ) {
    const fewest = wanting.reduce((least, each) => Math.min(least, each.running + givenTo(each)), Infinity);
    for (const each of wanting.filter((one) => one.running + givenTo(one) === fewest).slice(0, left)) {
      const jobs = givenTo(each) + 1;
      given.delete(each.workspaceId);
      given.set(each.workspaceId, jobs);
      left -= 1;
    }
  }
  return given;
}

function jobsIn(shares: readonly Share[]): number {
  return sum(shares.map(({ jobs }) => jobs));
}

/** Shares out a type's slots at one level. `earlier` is what the type has been given at higher ones. */
function sharesOfLevel(
  { type, rank }: Level,
  lanes: Lane[],
  slots: number,
  earlier: Share[],
  input: PlanInput,
): Share[] {
  const slotsOfType =
    Math.min(input.free.byType.get(type) ?? 0, input.roomByType.get(type) ?? Infinity) - jobsIn(earlier);
  const slotsOfLevel = Math.min(slots, slotsOfType);
  if (slotsOfLevel <= 0) return [];

  const lanesByWorkspace = Map.groupBy(lanes, (lane) => lane.workspaceId);
  const earlierByWorkspace = Map.groupBy(earlier, (share) => share.workspaceId);
  const contenders = Array.from(lanesByWorkspace, ([workspaceId, [lane]]): Contender => {
    const planned = jobsIn(earlierByWorkspace.get(workspaceId) ?? []);
    return {
      workspaceId,
      running: input.running(type, workspaceId) + planned,
      most: (lane?.room ?? Infinity) - planned,
    };
  }).filter(({ most }) => most > 0);
  return Array.from(shareOut(slotsOfLevel, contenders, input.turns.lastServed(type, rank)), ([workspaceId, jobs]) => {
    return {
      type,
      rank,
      workspaceId,
      lanes: lanesByWorkspace.get(workspaceId) ?? [],
      jobs,
      isContested: contenders.length > 1,
    };
  });
}

/** Where the types' shares add up to more than the worker has free, the workspaces share that by the same rule. */
function quotasOf(shares: Share[], rank: number, slots: number, { running, turns }: PlanInput): Map<string, number> {
  const contenders = Array.from(
    Map.groupBy(shares, (share) => share.workspaceId),
    ([workspaceId, own]) => ({
      workspaceId,
      running: sum(own.map(({ type }) => running(type, workspaceId))),
      most: jobsIn(own),
    }),
  );
  return shareOut(slots, contenders, turns.lastServed(ALL_TYPES, rank));
}

function withinQuotas(shares: Share[], quotas: Map<string, number>): Share[] {
  return shares.flatMap((share) => {
    const quota = quotas.get(share.workspaceId);
    return quota ? { ...share, jobs: Math.min(share.jobs, quota), quota } : [];
  });
}

/**
 * Shares out the free slots. How many jobs a lane holds is not known, so a priority gets all of a type's slots that
 * its workspaces have room for. If it has too few jobs, the next plan gives the rest to the one below.
 */
export function planClaim(input: PlanInput): Plan {
  const plan: Plan = { shares: [], emptyLevels: [], turns: [] };
  const lanesByRank = Map.groupBy(input.lanes, (lane) => lane.rank);
  const emptySoFar: Level[] = [];
  let slots = input.free.total;

  for (const rank of RANKS) {
    const lanesByType = Map.groupBy(lanesByRank.get(rank) ?? [], (lane) => lane.type);
    const earlierByType = Map.groupBy(plan.shares, (share) => share.type);
    let shares = [...lanesByType].flatMap(([type, lanes]) =>
      sharesOfLevel({ type, rank }, lanes, slots, earlierByType.get(type) ?? [], input),
    );
    if (jobsIn(shares) > slots) {
      const quotas = quotasOf(shares, rank, slots, input);
      plan.turns.push(...Array.from(quotas.keys(), (workspaceId) => ({ type: ALL_TYPES, rank, workspaceId })));
      shares = withinQuotas(shares, quotas);
    }
    plan.shares.push(...shares);
    plan.turns.push(...shares);
    if (shares.length > 0) plan.emptyLevels = [...emptySoFar];
    slots -= jobsIn(shares);
    if (slots <= 0) break;

    for (const [type, slotsOfType] of input.free.byType) {
      const hasSlotsLeft = slotsOfType > jobsIn(earlierByType.get(type) ?? []);
      if (hasSlotsLeft && !lanesByType.has(type)) emptySoFar.push({ type, rank });
    }
  }
  return plan;
}
