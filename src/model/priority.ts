/** Highest first. */
export const PRIORITIES = ['CRITICAL', 'HIGH', 'NORMAL', 'LOW'] as const;

export type JobPriority = (typeof PRIORITIES)[number];

/** A priority's rank is its number, which is what is stored. */
export const RANK: Record<JobPriority, number> = { CRITICAL: 40, HIGH: 30, NORMAL: 20, LOW: 10 };
export const RANK_STEP: number = 10;
export const RANKS: number[] = PRIORITIES.map((priority) => RANK[priority]);

export function priorityOf(rank: number): JobPriority {
  return PRIORITIES[RANKS.indexOf(rank)] as JobPriority;
}
