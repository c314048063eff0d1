import { sql } from 'drizzle-orm';
import { insertFrom } from '../db/rows.js';
import { finishedJobs } from '../db/schema/finished-jobs.js';
import { processingJobs } from '../db/schema/processing-jobs.js';
import { type Statement, statement } from '../db/statement.js';
import { NOW } from '../db/time.js';
import type { Claim } from '../model/job.js';
import { CLAIM_LISTS, claimListsOf, released, releaseIfStillHeld, type Skipped, skippedJobs } from './held-jobs.js';
import { freeUniqueKeys } from './insert-jobs.js';

/** A job that the host has aborted is skipped, since it ends cancelled whatever its handler did. */
const COMPLETE = statement<Skipped>()(
  CLAIM_LISTS,
  (claims) => sql`
    WITH ${releaseIfStillHeld(claims, sql`NOT ${processingJobs.isAborted}`)},
    finished AS (
      ${insertFrom(finishedJobs, { ...released, finishedAt: NOW, isCancelled: sql`false`, cancelId: sql`NULL`, isPostponed: sql`false` })}
      FROM released
    ),
    freed AS (${freeUniqueKeys(sql`SELECT id FROM released`)})
    ${skippedJobs(claims)}`,
);

export function completeIfStillHeld(claims: readonly Claim[]): Statement<Skipped> {
  return COMPLETE(claimListsOf(claims));
}
