import { type SQL, sql } from 'drizzle-orm';
import type { Claim } from '../model/job.js';
import { compareJobIds } from '../model/job-id.js';

/** Claims as two aligned lists in id order. */
export interface Fence {
  ids: string[];
  attempts: number[];
}

export function fenceOf(claims: readonly Claim[]): Fence {
  const sorted = claims.toSorted((a, b) => compareJobIds(a.jobId, b.jobId));
  return { ids: sorted.map((claim) => claim.jobId), attempts: sorted.map((claim) => claim.attempts) };
}

/**
 * The jobs that are still in the very attempt that was claimed. Walking the primary key locks them
 * in id order, and `width_bucket` is a binary search for a job's place in the lists.
 */
export function stillHeld({ ids, attempts }: Record<keyof Fence, SQL>): SQL {
  return sql`id = ANY(${ids}::bigint[]) AND state = 'processing'
    AND attempts = (${attempts}::int[])[width_bucket(id, ${ids}::bigint[])]`;
}

export const RELEASE: SQL = sql`worker_id = NULL, started_at = NULL, lease_ends_at = NULL`;
