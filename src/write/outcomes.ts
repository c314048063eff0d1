import { type SQL, sql } from 'drizzle-orm';
import { factOf } from '../db/job-fields.js';
import type { Pool } from '../db/pool.js';
import { columnsOf, insertFrom } from '../db/rows.js';
import { attempts } from '../db/schema/attempts.js';
import { deadJobOutbox } from '../db/schema/dead-job-outbox.js';
import { deadJobs } from '../db/schema/dead-jobs.js';
import { finishedJobs } from '../db/schema/finished-jobs.js';
import { jobs } from '../db/schema/jobs.js';
import { processingJobs } from '../db/schema/processing-jobs.js';
import { queuedJobs } from '../db/schema/queued-jobs.js';
import { sqlStateOf, statement } from '../db/statement.js';
import { milliseconds, NOW } from '../db/time.js';
import { causeOf } from '../errors/signature.js';
import { stackFramesOf } from '../errors/stack-frames.js';
import { type Claim, KEPT_ATTEMPTS } from '../model/job.js';
import { retryDelayMs } from '../model/settings.js';
import { countFailure } from '../telemetry/metrics.js';
import type { Completion } from './complete.js';
import { CLAIM_LISTS, claimListsOf, heldJobs, releaseIfStillHeld, type Skipped } from './held-jobs.js';
import { freeUniqueKeys } from './insert-jobs.js';
import { ANY_TYPE } from './notifier.js';
import type { WriteContext } from './write-context.js';

export interface Failure extends Claim {
  kind: 'failed' | 'rescued';
  type: string;
  workspaceId: string;
  attempts: number;
  /** How many of the job's attempts have failed, this one included. */
  failures: number;
  /** Already safe to store. */
  error: string;
  isFinal: boolean;
  /** What the handler threw, for its stack frames. */
  thrown?: unknown;
}

/** How an attempt ended that did not complete its job. */
export type Setback =
  Failure | (Claim & { kind: 'interrupted' | 'aborted' }) | (Claim & { kind: 'postponed'; delayMs: number });

export type Outcome = Setback | (Completion & { kind: 'completed' });

/** A setback as the statement reads it. */
interface SetbackRecord {
  kind: Setback['kind'];
  next_state: 'queued' | 'dead' | 'cancelled';
  error?: string;
  new_signature?: string;
  new_pattern?: string;
  delay_ms?: number;
}

const ABORTED: SetbackRecord = { kind: 'aborted', next_state: 'cancelled' };

const SETBACK_LISTS = { ...CLAIM_LISTS, setbackById: 'jsonb', jobs: 'int' } as const;

/**
 * A failure spends the attempt: the job backs off, or is dead if that was its last. Any other setback gives it one more.
 * A job that the host has aborted is cancelled, whatever setback is reported.
 */
const RECORD_SETBACKS = statement<Skipped & { isRecorded: boolean }>()(SETBACK_LISTS, (given) => {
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
      SELECT * FROM released,
      jsonb_to_record(CASE WHEN released.is_aborted THEN ${sql.raw(`'${JSON.stringify(ABORTED)}'`)} ELSE ${given.setbackById} -> released.id::text END)
        AS setback (kind text, next_state text, error text, new_signature text, new_pattern text, delay_ms float8)
    ),
    queued AS (
      ${insertFrom(queuedJobs, {
        ...job,
        // A job with no delay keeps its place in line.
        runAt: sql`coalesce(${NOW} + ${milliseconds(sql`ended.delay_ms`)}, ${ended.runAt})`,
        isReady: sql`(ended.delay_ms > 0) IS NOT TRUE`,
        isPostponed: sql`ended.kind = 'postponed'`,
      })}
      FROM ended WHERE ended.next_state = 'queued'
    ),
    dead AS (
      ${insertFrom(deadJobs, { ...job, retryJobId: sql`NULL`, retriedBy: sql`NULL`, retriedAt: sql`NULL` })}
      FROM ended WHERE ended.next_state = 'dead'
    ),
    cancelled AS (
      ${insertFrom(finishedJobs, {
        ...job,
        finishedAt: NOW,
        isCancelled: sql`true`,
        cancelId: sql`NULL`,
        isPostponed: sql`false`,
        startedAt: sql`NULL`,
        workerAgent: sql`NULL`,
      })}
      FROM ended WHERE ended.next_state = 'cancelled'
    ),
    freed AS (${freeUniqueKeys(sql`SELECT id FROM ended WHERE next_state <> 'queued'`)}),
    announced AS (
      ${insertFrom(deadJobOutbox, { jobId: ended.id, dueAt: NOW, tries: sql`0` })}
      FROM ended WHERE ended.next_state = 'dead'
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
    SELECT *, false AS "isRecorded" FROM (${heldJobs(given)}) skipped
    WHERE (SELECT count(*) FROM released) < ${given.jobs} AND "jobId" NOT IN (SELECT id FROM released)
    UNION ALL SELECT id, is_aborted, true FROM released`;
});

function recordOf(setback: Setback, { settings }: WriteContext): SetbackRecord {
  switch (setback.kind) {
    case 'aborted':
      return ABORTED;
    case 'interrupted':
      return { kind: 'interrupted', next_state: 'queued' };
    case 'postponed':
      return { kind: 'postponed', next_state: 'queued', delay_ms: setback.delayMs };
    default: {
      const { kind, type, error, failures } = setback;
      const { signature, pattern } = causeOf(type, error);
      const failure = { kind, error, new_signature: signature, new_pattern: pattern };
      if (setback.isFinal) return { ...failure, next_state: 'dead' };
      return { ...failure, next_state: 'queued', delay_ms: retryDelayMs(settings, type, failures) };
    }
  }
}

function isDueAtOnce(record: SetbackRecord): boolean {
  return record.next_state === 'queued' && !record.delay_ms;
}

function report(failure: Failure, signature: string, { settings }: WriteContext): void {
  const { jobId, type, workspaceId, attempts, error, isFinal, thrown } = failure;
  countFailure(type, isFinal);
  settings.log.add(signature, {
    level: isFinal ? 'error' : 'warn',
    message: isFinal ? 'a job is dead' : 'an attempt failed',
    fields: () => ({ jobId, type, workspaceId, attempts, error, signature, frames: stackFramesOf(thrown) }),
  });
}

/** Gives the jobs that were locked just then, whose setbacks must be sent again. */
export async function recordIfStillHeld(
  context: WriteContext,
  pool: Pool,
  setbacks: readonly Setback[],
): Promise<Skipped[]> {
  if (setbacks.length === 0) return [];
  const records = Object.fromEntries(setbacks.map((setback) => [setback.jobId, recordOf(setback, context)]));
  const rows = await pool.run(
    RECORD_SETBACKS({
      ...claimListsOf(setbacks),
      setbackById: JSON.stringify(records),
      jobs: setbacks.length,
    }),
  );
  if (Object.values(records).some(isDueAtOnce)) context.notifier.announce(ANY_TYPE);

  const recorded = new Set(rows.filter((row) => row.isRecorded && !row.isAborted).map(({ jobId }) => jobId));
  for (const setback of setbacks) {
    if ('error' in setback && recorded.has(setback.jobId))
      report(setback, records[setback.jobId]?.new_signature ?? '', context);
  }
  return rows.filter((row) => !row.isRecorded);
}

/** Whether the server refused a value, so that the same statement would fail again. */
export function isRefusal(error: unknown): boolean {
  return /^(22|23|54|P0)/.test(sqlStateOf(error) ?? '');
}
