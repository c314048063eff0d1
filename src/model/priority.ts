import * as v from 'valibot';
import type { Schema } from './input.js';

/** Highest first. */
export const PRIORITIES = ['CRITICAL', 'HIGH', 'NORMAL', 'LOW'] as const;

export type JobPriority = (typeof PRIORITIES)[number];

export const RANK: Record<JobPriority, number> = { CRITICAL: 40, HIGH: 30, NORMAL: 20, LOW: 10 };
export const TIER_STEP: number = 10;
export const RANKS: number[] = PRIORITIES.map((priority) => RANK[priority]);

export function priorityOf(rank: number): JobPriority {
  return PRIORITIES[RANKS.indexOf(rank)] as JobPriority;
}

const message = `must be one of ${PRIORITIES.join(', ')}`;

export const priority: Schema<JobPriority> = v.pipe(
  v.string(message),
  v.trim(),
  v.toUpperCase(),
  v.picklist(PRIORITIES, message),
);
