import { sql } from 'drizzle-orm';
import { STORED_JOB_COLUMNS, type StoredJobRow, toJob } from '../db/stored-job.js';
import { type DrizzleTransaction, toDrizzle } from '../db/transactions.js';
import { InputError } from '../model/input.js';
import type { AnyPayloads, StoredJob } from '../model/job.js';
import { insertJobs } from './enqueue.js';
import type { Store } from './store.js';

export interface RetryRequest<Payloads = AnyPayloads> {
  workspaceId: string;
  jobId: string;
  /** Who asked. It is shown on the dead job. */
  requestedBy: string;
  /** Checks that the incident has not changed and records who asked. Refuses by throwing or returning false. */
  confirm: (tx: DrizzleTransaction, deadJob: StoredJob<Payloads>) => unknown;
}

export async function retry(store: Store, { workspaceId, jobId, requestedBy, confirm }: RetryRequest): Promise<string> {
  const { db } = store;
  const thisJob = sql`id = ${jobId} AND workspace_id = ${workspaceId}`;
  const made = await db.transaction(async (tx) => {
    // The lock makes a second request wait for the first, and then find its job.
    const [row] = await db.query<StoredJobRow & { retryJobId: string | null; failures: number }>(
      tx,
      sql`SELECT ${STORED_JOB_COLUMNS}, retry_job_id AS "retryJobId", failures FROM workqueue.jobs WHERE ${thisJob} FOR UPDATE`,
    );
    if (!row) throw new InputError(`retry: job ${jobId} was not found in this workspace.`);
    const { retryJobId, failures, ...stored } = row;
    if (stored.state !== 'dead')
      throw new InputError(`retry: job ${jobId} is ${stored.state}, and only a dead job can be retried.`);
    if (retryJobId) return { jobId: retryJobId, type: stored.type };

    // The copy is taken first, so that `confirm` cannot change it. Attempts gained by interruption are not inherited.
    const copy = {
      ...toJob<StoredJob>(stored),
      payload: JSON.stringify(stored.payload),
      maxAttempts: stored.maxAttempts - (stored.attempts - failures),
      runAt: undefined,
    };
    if ((await confirm(toDrizzle(tx), toJob<StoredJob>(stored))) === false) {
      throw new Error(`retry: confirm refused the retry of job ${jobId}.`);
    }
    let [job] = await insertJobs(store, tx, [copy], null);
    // A retry is always a new job, so it goes without the key if another job holds that now.
    if (!job?.created) [job] = await insertJobs(store, tx, [{ ...copy, uniqueKey: null }], null);
    await db.query(
      tx,
      sql`UPDATE workqueue.jobs SET retry_job_id = ${job?.jobId}, retried_by = ${requestedBy}, retried_at = clock_timestamp() WHERE ${thisJob}`,
    );
    return { jobId: job?.jobId as string, type: stored.type };
  });
  store.wakeUps.announce(made.type);
  store.folder.noteWrite(1);
  return made.jobId;
}
