import { groupBy } from './group-by.js';
import { RANKS } from './priority.js';

// The one place that decides who gets a worker's free slots: priority first, then fairness among workspaces.

/** The ready jobs of one type, agent, priority and workspace, in the order in which they fell due. */
export interface Lane {
  type: string;
  /** Empty for the jobs that any worker may take. */
  agent: string;
  rank: number;
  workspaceId: string;
  /** The key of its first job, as last seen: its `runAt` in seconds since 1970, and its id. */
  runAt: number;
  jobId: string;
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
  /** Set when the worker's capacity is short: how many jobs the workspace gets at this priority over all its shares. */
  quota?: number;
}

/** Stands for all types together, whose workspaces take turns too when the types share a capacity. */
const ALL_TYPES = '';

/** Whose turn it is: the workspace that was served last, for each type and priority. */
export class Turns {
  readonly #lastServed = new Map<string, string>();

  lastServed(type: string, rank: number): string {
    return this.#lastServed.get(`${rank}:${type}`) ?? '';
  }

  serve(type: string, rank: number, workspaceId: string): void {
    this.#lastServed.set(`${rank}:${type}`, workspaceId);
  }
}

export interface PlanInput {
  lanes: readonly Lane[];
  free: FreeSlots;
  /** How many jobs of a type a workspace has running, over all workers. */
  running: (type: string, workspaceId: string) => number;
  /** The plan moves these on. */
  turns: Turns;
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

function sharesOfType(
  type: string,
  rank: number,
  lanes: Lane[],
  slots: number,
  { running, turns }: PlanInput,
): Share[] {
  const lanesByWorkspace = groupBy(lanes, (lane) => lane.workspaceId);
  const contenders = Array.from(lanesByWorkspace.keys(), (workspaceId) => ({
    workspaceId,
    running: running(type, workspaceId),
    most: slots,
  }));
  return Array.from(shareOut(slots, contenders, turns.lastServed(type, rank)), ([workspaceId, jobs]) => {
    return { type, rank, workspaceId, lanes: lanesByWorkspace.get(workspaceId) ?? [], jobs };
  });
}

/** Where the types' shares add up to more than the worker has free, the workspaces share that by the same rule. */
function withinTotal(shares: Share[], rank: number, slots: number, { running, turns }: PlanInput): Share[] {
  const contenders = Array.from(
    groupBy(shares, (share) => share.workspaceId),
    ([workspaceId, own]) => ({
      workspaceId,
      running: sum(own.map(({ type }) => running(type, workspaceId))),
      most: sum(own.map(({ jobs }) => jobs)),
    }),
  );
  const quotas = shareOut(slots, contenders, turns.lastServed(ALL_TYPES, rank));
  for (const workspaceId of quotas.keys()) turns.serve(ALL_TYPES, rank, workspaceId);
  return shares.flatMap((share) => {
    const quota = quotas.get(share.workspaceId);
    return quota ? { ...share, jobs: Math.min(share.jobs, quota), quota } : [];
  });
}

/**
 * Shares out the free slots. How many jobs a lane holds is not known, so a type's slots all go to its highest
 * priority. If that has too few, the next plan gives the rest to the one below.
 */
export function planClaim(input: PlanInput): Share[] {
  const lanesByRank = groupBy(input.lanes, (lane) => lane.rank);
  const slotsByType = new Map(input.free.byType);
  const plan: Share[] = [];
  let slots = input.free.total;

  for (const rank of RANKS) {
    const shares: Share[] = [];
    for (const [type, lanes] of groupBy(lanesByRank.get(rank) ?? [], (lane) => lane.type)) {
      const slotsOfType = Math.min(slotsByType.get(type) ?? 0, slots);
      if (slotsOfType > 0) shares.push(...sharesOfType(type, rank, lanes, slotsOfType, input));
      slotsByType.delete(type);
    }
    const wanted = sum(shares.map(({ jobs }) => jobs));
    for (const share of wanted > slots ? withinTotal(shares, rank, slots, input) : shares) {
      input.turns.serve(share.type, rank, share.workspaceId);
      plan.push(share);
    }
    slots -= Math.min(wanted, slots);
  }
  return plan;
}

/** A type at one priority. */
export interface Level {
  type: string;
  rank: number;
}

/** The levels that the plan takes to be empty. A job in any of them would have had a slot before some job in the plan. */
export function levelsAbove(plan: readonly Share[], { lanes, free }: Pick<PlanInput, 'lanes' | 'free'>): Level[] {
  const lowestPlanned = plan.at(-1)?.rank ?? Infinity;
  const highestFound = new Map<string, number>();
  for (const { type, rank } of lanes) highestFound.set(type, Math.max(rank, highestFound.get(type) ?? 0));
  return [...free.byType.keys()].flatMap((type) => {
    const floor = Math.max(lowestPlanned, highestFound.get(type) ?? 0);
    return RANKS.filter((rank) => rank > floor).map((rank) => ({ type, rank }));
  });
}
