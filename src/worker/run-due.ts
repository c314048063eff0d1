import { randomUUID } from 'node:crypto';
import type { FreeSlots } from '../model/claim-plan.js';
import { LIMITS } from '../model/limits.js';
import { advanceToNextJob } from '../write/advance.js';
import type { Claimant } from '../write/claim.js';
import type { ClaimedJob } from '../write/claim-statement.js';
import { recordIfStillHeld } from '../write/outcomes.js';
import { fireSchedules } from '../write/schedules.js';
import { storeLimits } from '../write/type-limits.js';
import type { WriteContext } from '../write/write-context.js';
import { Attempt } from './attempt.js';
import { type Claimed, Claimer, type PendingClaim } from './claimer.js';
import { DeadJobHook } from './maintenance/dead-job-hook.js';
import type { JobHandler, RunDueSettings } from './options.js';
import { NO_SLOTS } from './slots.js';

/** It sends no heartbeats, so its claims last for longer than any test. */
const LEASE_MS = 86_400_000;

async function claimOne(claimer: Claimer, free: FreeSlots): Promise<Claimed | undefined> {
  await claimer.survey();
  do {
    const claimed = await claimer.completeAndClaim([], free);
    if (claimed.jobs.length > 0) return claimed;
    await claimer.surveyIfNeeded(free);
  } while (claimer.nextClaimInMs === 0);
  return undefined;
}

/** Without a handler, the job goes back unstarted. */
function runAttempt(
  context: WriteContext,
  claim: PendingClaim,
  job: ClaimedJob,
  handler: JobHandler | undefined,
): Promise<Attempt> {
  return new Promise((resolve) => {
    const attempt = new Attempt(job, claim, () => {
      unsubscribe();
      resolve(attempt);
    });
    const unsubscribe = context.notifier.subscribeLocally({
      onWork: () => {},
      onAbort: ({ token }) => token === attempt.token && attempt.abort(),
    });
    if (!handler) attempt.interrupt();
    void attempt.run(handler as JobHandler, job, context.settings);
  });
}

async function record(context: WriteContext, claimer: Claimer, attempt: Attempt): Promise<void> {
  for (let { outcome } = attempt; outcome; outcome = attempt.outcome) {
    const [skipped] =
      outcome.kind === 'completed'
        ? (await claimer.completeAndClaim([outcome], NO_SLOTS)).skipped
        : await recordIfStillHeld(context, context.db.claims, [outcome]);
    if (!skipped) break;
    if (skipped.isAborted) attempt.abort();
  }
  claimer.releaseSuspect(attempt.token);
}

/**
 * Runs jobs one at a time, through a worker's own claims and outcomes, until none is due. It never waits for a time
 * to come. Gives each job that it ran, in the order of their first attempts.
 */
export async function runDue(
  context: WriteContext,
  settings: RunDueSettings,
): Promise<{ jobId: string; workspaceId: string }[]> {
  const { handlers, agent, workspaceId, includeScheduled } = settings;
  const types = [...handlers.keys()];
  const claimant: Claimant = { workerId: randomUUID(), agent, workspaceId, leaseMs: LEASE_MS };
  const free: FreeSlots = { byType: new Map(types.map((type) => [type, 1])), total: 1 };
  const claimer = new Claimer(context, claimant, free.byType);
  const deadJobHook = new DeadJobHook(context);
  await storeLimits(context, types);
  await fireSchedules(context);

  const ran = new Map<string, { jobId: string; workspaceId: string; attempts: number }>();
  for (let attempts = 0; ; attempts += 1) {
    let claimed = await claimOne(claimer, free);
    while (!claimed && includeScheduled && (await advanceToNextJob(context, claimant, types)))
      claimed = await claimOne(claimer, free);
    const [job] = claimed?.jobs ?? [];
    if (!claimed || !job) return [...ran.values()];

    const earlier = ran.get(job.jobId)?.attempts ?? 0;
    const isEndless = attempts === LIMITS.runDueAttempts || earlier === LIMITS.runDueAttemptsOfJob;
    const attempt = await runAttempt(context, claimed.claim, job, isEndless ? undefined : handlers.get(job.type));
    await record(context, claimer, attempt);
    if (isEndless) {
      throw new Error(
        `runDue: jobs are still due after the limit of ${LIMITS.runDueAttempts} attempts, or ${LIMITS.runDueAttemptsOfJob} of one job. Job ${job.jobId} of type "${job.type}" may be postponed or enqueued again without end.`,
      );
    }
    ran.set(job.jobId, { jobId: job.jobId, workspaceId: job.workspaceId, attempts: earlier + 1 });
    // The hook may enqueue more work.
    if (attempt.outcome?.kind === 'failed' && attempt.outcome.isFinal) await deadJobHook.tick(Infinity);
  }
}
