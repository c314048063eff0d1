import { type SQL, sql } from 'drizzle-orm';
import { columnsOf } from '../db/rows.js';
import { processingJobs } from '../db/schema/processing-jobs.js';
import type { Parameters, Values } from '../db/statement.js';
import type { Claim } from '../model/job.js';

// Whatever acts on a running job names its claim, and acts only if the job still has that claim's token.

export const CLAIM_LISTS = { jobIds: 'bigint[]', tokens: 'uuid[]' } as const;

export type ClaimLists = Parameters<typeof CLAIM_LISTS>;

export function claimListsOf(claims: readonly Claim[]): Values<typeof CLAIM_LISTS> {
  return { jobIds: claims.map(({ jobId }) => jobId), tokens: claims.map(({ token }) => token) };
}

/** The claims as rows, named `claim`, each with its `place` in the lists. */
export function claimRows({ jobIds, tokens }: ClaimLists): SQL {
  return sql`unnest(${jobIds}, ${tokens}) WITH ORDINALITY AS claim (id, token, place)`;
}

/** The processing row of `claim`, if its job is still held under it. */
export const ROW_OF_CLAIM: SQL = sql`SELECT * FROM ${processingJobs} WHERE ${processingJobs.id} = claim.id AND ${processingJobs.token} = claim.token`;

/** The columns of the CTE `released`. */
export const released = columnsOf(processingJobs, 'released');

/**
 * The CTEs that take the jobs that are still held out of the processing table, and give them as `released`. A row
 * that someone else has locked is skipped: to wait for it would hold up every other job of the worker.
 */
export function releaseIfStillHeld(claims: ClaimLists, condition: SQL = sql`true`): SQL {
  return sql`
    released AS MATERIALIZED (
      SELECT job.*, claim.place FROM ${claimRows(claims)}, LATERAL (${ROW_OF_CLAIM} AND ${condition} FOR UPDATE SKIP LOCKED) job
    ),
    deleted AS (DELETE FROM ${processingJobs} WHERE ${processingJobs.id} = ANY(ARRAY(SELECT id FROM released)))`;
}

/** A job that was skipped but is still held. Its outcome must be sent again. */
export interface Skipped {
  jobId: string;
  isAborted: boolean;
}

/** Each job that is still held under its claim. */
export function heldJobs(claims: ClaimLists): SQL {
  return sql`SELECT claim.id AS "jobId", job.is_aborted AS "isAborted" FROM ${claimRows(claims)}, LATERAL (${ROW_OF_CLAIM} OFFSET 0) job`;
}

/** After those CTEs: each job that was skipped. */
export function skippedJobs(claims: ClaimLists): SQL {
  return sql`${heldJobs(claims)}
    WHERE (SELECT count(*) FROM released) < cardinality(${claims.jobIds}) AND claim.id NOT IN (SELECT id FROM released)`;
}
