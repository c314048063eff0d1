import { type SQL, sql } from 'drizzle-orm';
import { columnsOf } from '../db/rows.js';
import { processingJobs } from '../db/schema/processing-jobs.js';
import type { Parameters, Values } from '../db/statement.js';
import type { Claim } from '../model/job.js';

// Whatever acts on a running job names its claim, and acts only if the job still has that claim's token.

/** Each token is sent once, with the ids of its jobs as the text of an array. */
export const CLAIM_LISTS = { tokens: 'uuid[]', jobIdsByToken: 'text[]' } as const;

export type ClaimLists = Parameters<typeof CLAIM_LISTS>;

export function claimListsOf(claims: readonly Claim[]): Values<typeof CLAIM_LISTS> {
  const byToken = Map.groupBy(claims, ({ token }) => token);
  return {
    tokens: [...byToken.keys()],
    jobIdsByToken: Array.from(byToken.values(), (jobs) => `{${jobs.map(({ jobId }) => jobId).join()}}`),
  };
}

/** What follows `FROM` for the processing rows, as `job`, that are still held under these claims. `rest` goes on from their condition. */
export function stillHeld({ tokens, jobIdsByToken }: ClaimLists, rest: SQL): SQL {
  return sql`unnest(${tokens}, ${jobIdsByToken}) AS claim (token, job_ids),
    LATERAL (
      SELECT * FROM ${processingJobs} WHERE ${processingJobs.id} = ANY(claim.job_ids::bigint[]) AND ${processingJobs.token} = claim.token ${rest}
    ) job`;
}

/** The columns of the CTE `released`. */
export const released = columnsOf(processingJobs, 'released');

/**
 * The CTEs that take the jobs that are still held out of the processing table, and give them as `released`. A row
 * that someone else has locked is skipped: to wait for it would hold up every other job of the worker.
 */
export function releaseIfStillHeld(claims: ClaimLists, condition: SQL = sql`true`): SQL {
  return sql`
    released AS MATERIALIZED (SELECT job.* FROM ${stillHeld(claims, sql`AND ${condition} FOR UPDATE SKIP LOCKED`)}),
    deleted AS (DELETE FROM ${processingJobs} WHERE ${processingJobs.id} = ANY(ARRAY(SELECT id FROM released)))`;
}

/** A job that was skipped but is still held. Its outcome must be sent again. */
export interface Skipped {
  jobId: string;
  isAborted: boolean;
}

/** Each job that is still held under its claim. */
export function heldJobs(claims: ClaimLists): SQL {
  return sql`SELECT job.id AS "jobId", job.is_aborted AS "isAborted" FROM ${stillHeld(claims, sql`OFFSET 0`)}`;
}
