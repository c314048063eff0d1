import { sql } from 'drizzle-orm';
import { type DrizzleTransaction, toDrizzle } from '../db/drizzle-transaction.js';
import { FIND_STORED_JOB, joinFacts, storedJobFields, toStoredJob } from '../db/job-fields.js';
import { assignments, type RowOf, selectList } from '../db/rows.js';
import { deadJobs } from '../db/schema/dead-jobs.js';
import { statement } from '../db/statement.js';
import { NOW } from '../db/time.js';
import { RetryRefusedError } from '../errors/retry-refused-error.js';
import type { AnyPayloads, StoredJob } from '../model/job.js';
import { InputError } from '../validation/input.js';
import { type Enqueued, insertJobs } from './enqueue.js';
import type { WriteContext } from './write-context.js';

export interface RetryRequest<Payloads = AnyPayloads> {
  workspaceId: string;
  jobId: string;
  /** Who asked. It is shown on the dead job. */
  requestedBy: string;
  /** Checks that the incident has not changed and records who asked. Refuses by throwing or returning false. */
  confirm: (tx: DrizzleTransaction, deadJob: StoredJob<Payloads>) => unknown;
}

const DEAD_JOB = { ...storedJobFields(deadJobs), retryJobId: deadJobs.retryJobId, failures: deadJobs.failures };

/** The lock makes a second request wait for the first, and then find its job. */
const LOCK_DEAD_JOB = statement<RowOf<typeof DEAD_JOB>>()(
  { workspaceId: 'text', jobId: 'bigint' },
  ({ workspaceId, jobId }) => sql`
    SELECT ${selectList(DEAD_JOB)} FROM ${deadJobs} ${joinFacts(deadJobs.id)}
    WHERE ${deadJobs.id} = ${jobId} AND ${deadJobs.workspaceId} = ${workspaceId} FOR UPDATE OF dead_jobs`,
);

const NOTE_RETRY = statement()(
  { jobId: 'bigint', retryJobId: 'bigint', retriedBy: 'text' },
  ({ jobId, retryJobId, retriedBy }) =>
    sql`UPDATE ${deadJobs} SET ${assignments(deadJobs, { retryJobId, retriedBy, retriedAt: NOW })} WHERE ${deadJobs.id} = ${jobId}`,
);

export async function retry(
  context: WriteContext,
  { workspaceId, jobId, requestedBy, confirm }: RetryRequest,
): Promise<string> {
  const { db, settings } = context;
  const made = await db.writes.transaction(async (tx) => {
    const connection = db.connectionOf(tx);
    const [dead] = await connection.run(LOCK_DEAD_JOB({ workspaceId, jobId }));
    if (!dead) {
      const [other] = await connection.run(FIND_STORED_JOB({ workspaceId, jobId }));
      if (!other) throw new InputError(`retry: job ${jobId} was not found in this workspace.`);
      throw new InputError(`retry: job ${jobId} is ${other.state}, and only a dead job can be retried.`);
    }
    if (dead.retryJobId) return { jobId: dead.retryJobId, type: dead.type };

    // The copy is taken first, so that `confirm` cannot change it. Attempts gained by interruption are not inherited.
    const copy = {
      ...toStoredJob(dead),
      payload: JSON.stringify(dead.payload),
      maxAttempts: dead.maxAttempts - (dead.attempts - dead.failures),
      runAt: undefined,
    };
    if ((await confirm(toDrizzle(tx), toStoredJob(dead))) === false) {
      throw new RetryRefusedError(`retry: confirm refused the retry of job ${jobId}.`);
    }
    const insertion = { connection, isInHostTransaction: false, wake: null };
    const [job] = (await insertJobs(settings, [copy], insertion)) as [Enqueued];
    if (!job.created) {
      throw new RetryRefusedError(
        `retry: job ${job.jobId} holds the unique key of job ${jobId}, and has not finished.`,
        job.jobId,
      );
    }
    await connection.run(NOTE_RETRY({ jobId, retryJobId: job.jobId, retriedBy: requestedBy }));
    return { jobId: job.jobId, type: dead.type };
  });
  context.notifier.announce(made.type);
  await context.rollup.noteWrite(1);
  return made.jobId;
}
