import { sql } from 'drizzle-orm';
import { insertFrom } from '../db/rows.js';
import { finishedJobs } from '../db/schema/finished-jobs.js';
import { processingJobs } from '../db/schema/processing-jobs.js';
import { byShape, type Statement, statement } from '../db/statement.js';
import { NOW } from '../db/time.js';
import type { Claim } from '../model/job.js';
import { CLAIM_LISTS, claimListsOf, heldJobs, released, releaseIfStillHeld, type Skipped } from './held-jobs.js';
import { freeUniqueKeys } from './insert-jobs.js';

export interface Completion extends Claim {
  hasUniqueKey: boolean;
}

/** A job that the host has aborted is skipped, since it ends cancelled whatever its handler did. */
const complete = byShape((freesKeys: boolean) =>
  statement<{ jobs: number }>()(
    CLAIM_LISTS,
    (claims) => sql`
      WITH ${releaseIfStillHeld(claims, sql`NOT ${processingJobs.isAborted}`)},
      finished AS (
        ${insertFrom(finishedJobs, { ...released, finishedAt: NOW, isCancelled: sql`false`, cancelId: sql`NULL`, isPostponed: sql`false` })}
        FROM released
      )
      ${freesKeys ? sql`, freed AS (${freeUniqueKeys(sql`SELECT id FROM released`)})` : sql``}
      SELECT count(*)::int AS jobs FROM released`,
  ),
);

/** Gives the number of jobs that it has completed. */
export function completeIfStillHeld(completions: readonly Completion[]): Statement<{ jobs: number }> {
  return complete(completions.some(({ hasUniqueKey }) => hasUniqueKey))(claimListsOf(completions));
}

const FIND_SKIPPED = statement<Skipped>()(CLAIM_LISTS, heldJobs);

/** For when fewer were completed than were sent, which is rare enough to take a round trip of its own. */
export function findSkipped(claims: readonly Claim[]): Statement<Skipped> {
  return FIND_SKIPPED(claimListsOf(claims));
}
