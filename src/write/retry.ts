import { sql } from 'drizzle-orm';
import type { Connection } from '../db/connection.js';
import type { DrizzleTransaction } from '../db/drizzle-transaction.js';
import { FIND_STORED_JOBS, parseStoredJob } from '../db/job-fields.js';
import { assignments } from '../db/rows.js';
import { deadJobs } from '../db/schema/dead-jobs.js';
import { statement } from '../db/statement.js';
import { NOW } from '../db/time.js';
import { RetryRefusedError } from '../errors/retry-refused-error.js';
import type { AnyPayloads, StoredJob } from '../model/job.js';
import { InputError } from '../validation/input.js';
import { type Enqueued, insertJobs } from './enqueue.js';
import { ANY_TYPE, payloadOf } from './notifier.js';
import type { WriteContext } from './write-context.js';

export interface RetryRequest<Payloads = AnyPayloads, Transaction = DrizzleTransaction> {
  workspaceId: string;
  jobId: string;
  /** Who asked. It is shown on the dead job. */
  requestedBy: string;
  /** Checks that the incident has not changed and records who asked. Refuses by throwing or returning false. */
  confirm: (tx: Transaction, deadJob: StoredJob<Payloads>) => unknown;
}

type AnyRetryRequest = RetryRequest<AnyPayloads, unknown>;

/** The lock makes a second request wait for the first, and then find its job. */
const LOCK_DEAD_JOB = statement<{ retry: string | null; failures: string }>()(
  { workspaceId: 'text', jobId: 'bigint' },
  ({ workspaceId, jobId }) => sql`
    SELECT ${deadJobs.retryJobId}::text AS retry, ${deadJobs.failures}::text FROM ${deadJobs}
    WHERE ${deadJobs.id} = ${jobId} AND ${deadJobs.workspaceId} = ${workspaceId} FOR UPDATE`,
);

const NOTE_RETRY = statement()(
  { jobId: 'bigint', retryJobId: 'bigint', retriedBy: 'text' },
  ({ jobId, retryJobId, retriedBy }) =>
    sql`UPDATE ${deadJobs} SET ${assignments(deadJobs, { retryJobId, retriedBy, retriedAt: NOW })} WHERE ${deadJobs.id} = ${jobId}`,
);

/** Gives the id of the new job. `tx` is the transaction of `connection`, as `confirm` is given it. */
async function retryIn(
  { settings }: WriteContext,
  connection: Connection,
  tx: unknown,
  request: AnyRetryRequest,
): Promise<string> {
  const { workspaceId, jobId, requestedBy, confirm } = request;
  const [locked] = await connection.run(LOCK_DEAD_JOB({ workspaceId, jobId }));
  if (locked?.retry) return locked.retry;
  const [dead] = (await connection.run(FIND_STORED_JOBS({ workspaceId, jobIds: [jobId] }))).map(parseStoredJob);
  if (!dead) throw new InputError(`retry: job ${jobId} was not found in this workspace.`);
  if (!locked) throw new InputError(`retry: job ${jobId} is ${dead.state}, and only a dead job can be retried.`);

  // The copy is taken first, so that `confirm` cannot change it. Attempts that were gained are not inherited.
  const gained = dead.attempts - Number(locked.failures);
  const copy = {
    ...dead,
    payload: JSON.stringify(dead.payload),
    maxAttempts: dead.maxAttempts - gained,
    runAt: undefined,
  };
  if ((await confirm(tx, dead)) === false)
    throw new RetryRefusedError(`retry: confirm refused the retry of job ${jobId}.`);

  const [job] = (await insertJobs(settings, [copy], {
    connection,
    isInHostTransaction: false,
    wake: payloadOf({ type: copy.type }),
  })) as [Enqueued];
  if (!job.created) {
    throw new RetryRefusedError(
      `retry: job ${job.jobId} holds the unique key of job ${jobId}, and has not finished.`,
      job.jobId,
    );
  }
  await connection.run(NOTE_RETRY({ jobId, retryJobId: job.jobId, retriedBy: requestedBy }));
  return job.jobId;
}

export async function retry(context: WriteContext, request: AnyRetryRequest): Promise<string> {
  const { db, notifier, rollup } = context;
  // It is the host's own copy of Drizzle, which takes long to load and which nothing else needs.
  const { toDrizzle } = await import('../db/drizzle-transaction.js');
  const jobId = await db.writes.transaction((tx) => retryIn(context, db.connectionOf(tx), toDrizzle(tx), request));
  notifier.announce(ANY_TYPE);
  await rollup.noteWrite(1);
  return jobId;
}

const SAVEPOINT = statement()({}, () => sql`SAVEPOINT workqueue_retry`);
const ROLL_BACK = statement()({}, () => sql`ROLLBACK TO workqueue_retry`);
const RELEASE = statement()({}, () => sql`RELEASE workqueue_retry`);

/** A refusal undoes what `confirm` wrote, and leaves the rest of the host's transaction as it was. */
export async function retryInHostTransaction(
  context: WriteContext,
  connection: Connection,
  tx: unknown,
  request: AnyRetryRequest,
): Promise<string> {
  await connection.run(SAVEPOINT({}));
  const jobId = await retryIn(context, connection, tx, request).catch(async (error) => {
    // If this fails the transaction is lost, and the first error says why.
    await connection.run(ROLL_BACK({})).catch(() => {});
    throw error;
  });
  await connection.run(RELEASE({}));
  await context.rollup.noteWrite(1);
  return jobId;
}
