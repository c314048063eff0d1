import { type Column, getTableColumns, type SQL, sql } from 'drizzle-orm';
import type { Connection } from '../db/connection.js';
import { lockTimeout } from '../db/locks.js';
import { bare, commaList, isAmong } from '../db/rows.js';
import { jobs } from '../db/schema/jobs.js';
import { queuedJobs } from '../db/schema/queued-jobs.js';
import { uniqueKeys } from '../db/schema/unique-keys.js';
import { byShape, type Parameters, statement, type Values } from '../db/statement.js';
import { errorText } from '../errors/error-text.js';
import type { LaneName } from '../model/claim-plan.js';
import { RANK } from '../model/priority.js';
import { type Settings, settingsOf } from '../model/settings.js';
import { countEnqueued } from '../telemetry/metrics.js';
import { activeTraceparent, endSpan, inSpan, startEnqueueSpan } from '../telemetry/spans.js';
import type { CheckedJob } from '../validation/new-job.js';
import { INSERT_NEW_JOBS, NEXT_JOB_ID, takeUniqueKeys } from './insert-jobs.js';
import { ANY_TYPE, notifies, type WakeUp } from './notifier.js';
import type { WriteContext } from './write-context.js';

export interface Enqueued {
  jobId: string;
  /** False when a job with the same `uniqueKey` was outstanding. `jobId` is then that job's. */
  created: boolean;
}

/** Jobs are sent as one list for each field, which PostgreSQL reads faster than JSON rows. */
export const JOB_LISTS = {
  workspaceId: 'text[]',
  type: 'text[]',
  agent: 'text[]',
  rank: 'smallint[]',
  maxAttempts: 'int[]',
  description: 'text[]',
  incidentId: 'text[]',
  workflowId: 'text[]',
  payload: 'jsonb[]',
  uniqueKey: 'text[]',
  runAt: 'timestamptz[]',
  traceparent: 'text[]',
} as const;

type JobField = keyof typeof JOB_LISTS;

const JOB_FIELDS = Object.keys(JOB_LISTS) as JobField[];
const COLUMNS: Record<JobField, Column> = { ...getTableColumns(jobs), ...getTableColumns(queuedJobs) };

function laneOf({ type, agent, priority, workspaceId }: CheckedJob): LaneName {
  return { type, agent: agent ?? '', rank: RANK[priority ?? 'NORMAL'], workspaceId };
}

export function listsOf(jobs: CheckedJob[], settings: Settings): Values<typeof JOB_LISTS> {
  function listOf<Value>(read: (job: CheckedJob) => Value | null | undefined): (Value | null)[] {
    const values = jobs.map((job) => read(job) ?? null);
    // unnest pads a short list with nulls.
    return values.every((value) => value === null) ? [] : values;
  }
  const traceparent = activeTraceparent();
  return {
    traceparent: listOf(() => traceparent),
    workspaceId: listOf((job) => job.workspaceId),
    type: listOf((job) => job.type),
    agent: listOf((job) => laneOf(job).agent),
    rank: listOf((job) => laneOf(job).rank),
    maxAttempts: listOf((job) => job.maxAttempts ?? settingsOf(settings, job.type).maxAttempts),
    description: listOf((job) => job.description),
    incidentId: listOf((job) => job.incidentId),
    workflowId: listOf((job) => job.workflowId),
    payload: listOf((job) => job.payload),
    uniqueKey: listOf((job) => job.uniqueKey),
    // Any past time means now, and PostgreSQL cannot read every year that a Date can hold.
    runAt: listOf(({ runAt }) => (runAt && runAt.getTime() > 0 ? runAt.toISOString() : null)),
  };
}

/** The lists as rows again, in their order, named `given`. */
export function rowsOf(lists: Parameters<typeof JOB_LISTS>): SQL {
  return sql`(SELECT ${commaList(JOB_FIELDS.map((field) => sql`unnest(${lists[field]}) AS ${bare(COLUMNS[field])}`))}) given`;
}

const INSERT = statement<{ id: string }>()(
  { ...JOB_LISTS, wake: 'text' },
  (given) => sql`
    WITH new_jobs AS MATERIALIZED (SELECT ${NEXT_JOB_ID} AS id, * FROM ${rowsOf(given)}),
    ${INSERT_NEW_JOBS}
    SELECT id::text FROM new_jobs WHERE ${notifies(given.wake)}`,
);

/** Gives null in the place of a job whose key is taken. */
const INSERT_UNLESS_TAKEN = statement<{ id: string | null }>()(
  { ...JOB_LISTS, wake: 'text' },
  (given) => sql`
    WITH numbered AS MATERIALIZED (SELECT ${NEXT_JOB_ID} AS id, * FROM ${rowsOf(given)}),
    ${takeUniqueKeys('numbered', 'new_jobs')},
    ${INSERT_NEW_JOBS}
    SELECT CASE WHEN ${isAmong(sql`id`, sql`SELECT id FROM new_jobs`)} THEN id::text END AS id
    FROM numbered WHERE ${notifies(given.wake)}`,
);

/**
 * The id of the job that holds each key, or null if that has just moved on. An old snapshot can show an earlier
 * holder beside the present one, so the newest counts.
 *
 * In a host's transaction, a queued holder is locked, so that it does not start before the change that it stands
 * for has committed. Claims skip that lock, while promotion and admission pass it.
 */
const findHolders = byShape((isInHostTransaction: boolean) =>
  statement<{ id: string | null }>()({ workspaceId: 'text[]', type: 'text[]', uniqueKey: 'text[]' }, (given) => {
    const queuedRow = sql`SELECT FROM ${queuedJobs} WHERE ${queuedJobs.id} = holder.id`;
    const isLocked = sql`CASE WHEN EXISTS (${queuedRow} OFFSET 0) THEN EXISTS (${queuedRow} FOR KEY SHARE) ELSE true END`;
    return sql`
      SELECT CASE WHEN ${isInHostTransaction ? isLocked : sql`true`} THEN holder.id::text END AS id
      FROM unnest(${given.workspaceId}, ${given.type}, ${given.uniqueKey}) AS wanted (workspace_id, type, unique_key),
      LATERAL (
        SELECT max(job_id) AS id FROM (
          SELECT ${uniqueKeys.jobId} FROM ${uniqueKeys}
          WHERE ${uniqueKeys.workspaceId} = wanted.workspace_id AND ${uniqueKeys.type} = wanted.type AND ${uniqueKeys.uniqueKey} = wanted.unique_key
          OFFSET 0
        ) holders
      ) holder`;
  }),
);

interface Insertion {
  connection: Connection;
  isInHostTransaction: boolean;
  /** The payload to notify with at commit, or null. */
  wake: string | null;
}

/** A key's holder may finish before it is looked up, and then the key is tried again. */
export async function insertJobs(settings: Settings, jobs: CheckedJob[], insertion: Insertion): Promise<Enqueued[]> {
  const { connection, isInHostTransaction, wake } = insertion;
  const lists = listsOf(jobs, settings);
  const inserted = await connection.run(
    (lists.uniqueKey?.length ? INSERT_UNLESS_TAKEN : INSERT)({ ...lists, wake }),
    true,
  );
  const refused = jobs.filter((_, index) => !inserted[index]?.id);
  const holders =
    refused.length > 0 ? await connection.run(findHolders(isInHostTransaction)(listsOf(refused, settings))) : [];
  const freed = refused.filter((_, index) => !holders[index]?.id);
  const again = (freed.length > 0 ? await insertJobs(settings, freed, insertion) : []).values();
  const nextHolder = holders.values();
  return inserted.map(({ id }) => {
    const jobId = id ?? nextHolder.next().value?.id;
    return jobId ? { jobId, created: id !== null } : (again.next().value as Enqueued);
  });
}

/** A large batch is costly to try again, so it waits longer for a lock. */
const EXTRA_WAIT_MS_PER_JOB = 0.02;

function enqueueAlone(
  { db, settings, notifier, lockWaits }: WriteContext,
  jobs: CheckedJob[],
  wakeUp: WakeUp,
): Promise<Enqueued[]> {
  const insertOn = (connection: Connection, wake: string | null): Promise<Enqueued[]> =>
    insertJobs(settings, jobs, { connection, isInHostTransaction: false, wake });
  if (!jobs.some((job) => job.uniqueKey)) return notifier.aroundEnqueue(wakeUp, (wake) => insertOn(db.writes, wake));

  function insertWithKeys(lockTimeoutMs: number, wake: string | null): Promise<Enqueued[]> {
    if (jobs.length === 1)
      return insertOn({ run: async (each) => (await db.writes.runBatch([lockTimeout(lockTimeoutMs), each]))[1] }, wake);
    // One statement is atomic by itself, but taken keys can lead to a second.
    return db.writes.transaction(async (tx) => {
      const connection = db.connectionOf(tx);
      await connection.run(lockTimeout(lockTimeoutMs));
      return insertOn(connection, wake);
    });
  }
  return lockWaits.untilUnlocked(
    (lockTimeoutMs) => notifier.aroundEnqueue(wakeUp, (wake) => insertWithKeys(lockTimeoutMs, wake)),
    jobs.length * EXTRA_WAIT_MS_PER_JOB,
  );
}

export async function enqueue(
  context: WriteContext,
  jobs: CheckedJob[],
  hostTransaction: Connection | undefined,
): Promise<Enqueued[]> {
  const [first] = jobs;
  if (!first) return [];
  const type = jobs.every((job) => job.type === first.type) ? first.type : ANY_TYPE;
  const wakeUp = jobs.length === 1 && !first.runAt ? laneOf(first) : { type };
  const insert = (): Promise<Enqueued[]> =>
    hostTransaction
      ? insertJobs(context.settings, jobs, {
          connection: hostTransaction,
          isInHostTransaction: true,
          wake: context.notifier.wakeInTransaction(wakeUp),
        })
      : enqueueAlone(context, jobs, wakeUp);

  const span = startEnqueueSpan(type === ANY_TYPE ? undefined : type);
  const results = await inSpan(span, insert).catch((error) => {
    endSpan(span, errorText(error, context.settings.redact));
    throw error;
  });
  endSpan(
    span.setAttributes(
      jobs.length > 1
        ? { 'messaging.batch.message_count': jobs.length }
        : { 'messaging.message.id': results[0]?.jobId },
    ),
  );
  countEnqueued(jobs, (index) => results[index]?.created === true);
  await context.rollup.noteWrite(jobs.length);
  return results;
}
