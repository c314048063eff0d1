import { type SQL, sql } from 'drizzle-orm';
import { factOf } from '../db/job-fields.js';
import type { Pool } from '../db/pool.js';
import { columnsOf, insertFrom } from '../db/rows.js';
import { attempts } from '../db/schema/attempts.js';
import { deadJobOutbox } from '../db/schema/dead-job-outbox.js';
import { deadJobs } from '../db/schema/dead-jobs.js';
import { jobs } from '../db/schema/jobs.js';
import { processingJobs } from '../db/schema/processing-jobs.js';
import { queuedJobs } from '../db/schema/queued-jobs.js';
import { sqlStateOf, statement } from '../db/statement.js';
import { milliseconds, NOW } from '../db/time.js';
import { causeOf } from '../errors/signature.js';
import type { Claim } from '../model/job.js';
import { retryDelayMs } from '../model/settings.js';
import { CLAIM_LISTS, claimListsOf, releaseIfStillHeld, skippedJobs } from './held-jobs.js';
import { freeUniqueKeys } from './insert-jobs.js';
import { ANY_TYPE } from './notifier.js';
import type { WriteContext } from './write-context.js';

export interface Failure extends Claim {
  kind: 'failed' | 'rescued';
  type: string;
  attempts: number;
  /** Already safe to store. */
  error: string;
  isFinal: boolean;
}

/** How an attempt ended that did not complete its job. */
export type Setback = Failure | (Claim & { kind: 'interrupted' });

export type Outcome = Setback | (Claim & { kind: 'completed' });

/** How many of a job's attempts are kept, the newest ones. */
const KEPT_ATTEMPTS = 25;

const SETBACK_LISTS = { ...CLAIM_LISTS, setbacks: 'jsonb', hasHook: 'boolean' } as const;

/** A failure spends the attempt: the job backs off, or is dead if that was its last. Any other setback gives it one more. */
const RECORD_SETBACKS = statement<{ jobId: string }>()(SETBACK_LISTS, (given) => {
  const ended = columnsOf(processingJobs, 'ended');
  const ifFailed = (then: SQL, otherwise: SQL): SQL =>
    sql`CASE WHEN ended.error IS NULL THEN ${otherwise} ELSE ${then} END`;
  const job = {
    ...ended,
    description: factOf(ended.id, jobs.description),
    failures: ifFailed(sql`${ended.failures} + 1`, ended.failures),
    maxAttempts: ifFailed(ended.maxAttempts, sql`${ended.maxAttempts} + 1`),
    rescues: sql`CASE WHEN ended.kind = 'rescued' THEN least(${ended.rescues} + 1, 100) ELSE 0 END`,
    failedAt: ifFailed(NOW, ended.failedAt),
    lastError: ifFailed(sql`ended.error`, ended.lastError),
    signature: ifFailed(sql`ended.new_signature`, ended.signature),
    pattern: ifFailed(sql`ended.new_pattern`, ended.pattern),
  };
  return sql`
    WITH ${releaseIfStillHeld(given)},
    ended AS MATERIALIZED (
      SELECT * FROM released, jsonb_to_record(${given.setbacks} -> (released.place::int - 1))
        AS setback (kind text, error text, new_signature text, new_pattern text, delay_ms float8, is_final boolean)
    ),
    queued AS (
      ${insertFrom(queuedJobs, {
        ...job,
        // A job with no delay keeps its place in line.
        runAt: sql`coalesce(${NOW} + ${milliseconds(sql`ended.delay_ms`)}, ${ended.runAt})`,
        isReady: sql`(ended.delay_ms > 0) IS NOT TRUE`,
      })}
      FROM ended WHERE NOT ended.is_final
    ),
    dead AS (
      ${insertFrom(deadJobs, { ...job, retryJobId: sql`NULL`, retriedBy: sql`NULL`, retriedAt: sql`NULL` })}
      FROM ended WHERE ended.is_final
    ),
    freed AS (${freeUniqueKeys(sql`SELECT id FROM ended WHERE is_final`)}),
    announced AS (
      ${insertFrom(deadJobOutbox, { jobId: ended.id, dueAt: NOW, tries: sql`0` })}
      FROM ended WHERE ended.is_final AND ${given.hasHook}
    ),
    noted AS (
      ${insertFrom(attempts, { ...ended, jobId: ended.id, number: ended.attempts, endedAt: NOW, outcome: sql`ended.kind`, error: sql`ended.error` })}
      FROM ended
    ),
    forgotten AS (
      DELETE FROM ${attempts}
      WHERE ${attempts.jobId} = ANY(ARRAY(SELECT id FROM ended WHERE ${ended.attempts} > ${KEPT_ATTEMPTS}))
        AND ${attempts.number} <= (SELECT max(newest.number) FROM ${attempts} newest WHERE newest.job_id = ${attempts.jobId}) + 1 - ${KEPT_ATTEMPTS}
    )
    ${skippedJobs(given)}`;
});

function recordOf(setback: Setback, { settings }: WriteContext): object {
  if (setback.kind === 'interrupted') return { kind: setback.kind, is_final: false };
  const { kind, type, error, isFinal } = setback;
  const { signature, pattern } = causeOf(type, error);
  const delayMs = isFinal ? null : retryDelayMs(settings, type, setback.attempts);
  return { kind, error, new_signature: signature, new_pattern: pattern, delay_ms: delayMs, is_final: isFinal };
}

/** Gives the ids of the jobs that were locked just then, whose setbacks must be sent again. */
export async function recordIfStillHeld(
  context: WriteContext,
  pool: Pool,
  setbacks: readonly Setback[],
): Promise<string[]> {
  if (setbacks.length === 0) return [];
  const skipped = await pool.run(
    RECORD_SETBACKS({
      ...claimListsOf(setbacks),
      setbacks: JSON.stringify(setbacks.map((setback) => recordOf(setback, context))),
      hasHook: context.settings.onJobDead !== undefined,
    }),
  );
  if (setbacks.some(({ kind }) => kind === 'interrupted')) context.notifier.announce(ANY_TYPE);
  return skipped.map(({ jobId }) => jobId);
}

/** Whether the server refused a value, so that the same statement would fail again. */
export function isRefusal(error: unknown): boolean {
  return /^(22|23|54|P0)/.test(sqlStateOf(error) ?? '');
}
