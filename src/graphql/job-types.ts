import { cleanJobId } from '../model/job-id.js';
import { type WaitReason, waitReasonOf } from '../model/workers.js';
import type { FailureGroup } from '../read/failure-groups.js';
import type { ListedJob } from '../read/listed-job.js';
import { always, maybe } from './fields.js';
import { addJobInterface, TYPE_NAMES } from './job-interface.js';
import type { JobNeighbours, JobRefs, Kit, Ref } from './kit.js';
import { ID_DESCRIPTION, nodeKey, parseNodeKey } from './node-id.js';

const WAIT_REASONS: Record<WaitReason, { description: string }> = {
  BACKING_OFF: { description: 'An attempt failed, and the wait before the next has not ended.' },
  SCHEDULED: { description: 'It was enqueued for later.' },
  NO_WORKER: { description: 'No live worker takes its type, or the agent that it is assigned to is offline.' },
  DRAINING: { description: 'Every worker that could take it is draining.' },
  AT_CAPACITY: { description: 'Every worker that could take it is full.' },
  READY: { description: 'A worker has room and takes jobs in priority order.' },
};

/** The group of a job that was pruned, with all its group, after its row was read. */
function prunedGroup({ workspaceId, signature, type, lastError, at }: ListedJob): FailureGroup {
  const times = { firstFailedAt: at, lastFailedAt: at };
  return {
    workspaceId,
    signature: signature as string,
    type,
    pattern: lastError as string,
    jobCount: 1,
    incidentCount: 0,
    ...times,
  };
}

export function addJobTypes(kit: Kit, neighbours: JobNeighbours): JobRefs {
  const { builder, visitOf, loadersOf, time } = kit;
  const any = addJobInterface(kit);

  function jobType(name: string, description: string): Ref<ListedJob> {
    const ref = builder.objectRef<ListedJob>(name);
    builder.node(ref, {
      description,
      interfaces: [any],
      brandLoadedObjects: true,
      id: { description: ID_DESCRIPTION, resolve: (job) => nodeKey(job.workspaceId, job.jobId) },
      loadWithoutCache: async (key: string, context: object) => {
        const wanted = parseNodeKey(key);
        if (!wanted || cleanJobId(wanted.id) !== wanted.id || !(await visitOf(context).mayRead(wanted.workspaceId)))
          return null;
        visitOf(context).spend(1);
        const job = await loadersOf(wanted, context).jobs().load(wanted.id);
        return job && TYPE_NAMES[job.state] === name ? job : null;
      },
    });
    return ref;
  }

  const retry = builder.objectRef<ListedJob>('JobRetry').implement({
    description: 'Who retried a dead job, and how that went.',
    fields: (t) => ({
      requestedBy: t.string({
        ...always('Who asked, as the host named them.'),
        resolve: (job) => job.retriedBy as string,
      }),
      requestedAt: time(t, 'When they asked.', (job) => job.retriedAt as string),
      job: t.field({
        type: any,
        ...maybe('The job that the retry created, as it is now.'),
        resolve: (job, _, context) => {
          visitOf(context).spend(1);
          return loadersOf(job, context)
            .jobs()
            .load(job.retryJobId as string);
        },
      }),
    }),
  });

  const dead = jobType(TYPE_NAMES.dead, 'A job that failed its last allowed attempt.');
  builder.objectFields(dead, (t) => ({
    failedAt: time(t, 'When the job was given up on.', (job) => job.at),
    failureGroup: t.field({
      type: neighbours.failureGroup,
      ...always('The dead jobs that failed the same way, this one included: is it only this incident?'),
      resolve: async (job, _, context) =>
        (await loadersOf(job, context)
          .groups()
          .load(job.signature as string)) ?? prunedGroup(job),
    }),
    retry: t.field({
      type: retry,
      ...maybe('Null until someone retries it.'),
      resolve: (job) => (job.retryJobId ? job : null),
    }),
  }));

  const waitReason = builder.enumType('JobWaitReason', {
    description:
      'Why a queued job has not started: the first that applies of BACKING_OFF, SCHEDULED, NO_WORKER, DRAINING, AT_CAPACITY and READY.',
    values: WAIT_REASONS,
  });
  const queued = jobType(TYPE_NAMES.queued, 'A job that waits for a worker or for its time.');
  builder.objectFields(queued, (t) => ({
    runAt: time(t, 'When it became, or will become, due.', (job) => job.at),
    attemptsRemaining: t.int({
      ...always('How many more times it may be started.'),
      resolve: (job) => job.maxAttempts - job.attempts,
    }),
    waitReason: t.field({
      type: waitReason,
      ...always('Why it has not started.'),
      resolve: async (job, _, context) => {
        const loaders = loadersOf(job, context);
        return waitReasonOf(job, ...(await Promise.all([loaders.workers(), loaders.workload()])));
      },
    }),
  }));

  const processing = jobType(TYPE_NAMES.processing, 'A job that a worker has claimed.');
  builder.objectFields(processing, (t) => ({
    startedAt: time(t, 'When this attempt started.', (job) => job.at),
    runningSeconds: t.float({
      ...always('How long this attempt has run.'),
      resolve: (job) => Math.max(0, job.runningSeconds as number),
    }),
    worker: t.field({
      type: neighbours.worker,
      ...maybe('Null when its worker has stopped answering; the job is then about to be rescued.'),
      resolve: async (job, _, context) =>
        (await loadersOf(job, context).workers()).find(({ workerId }) => workerId === job.workerId),
    }),
  }));

  const outcome = builder.enumType('JobOutcome', {
    description: 'How a job that is not dead came to an end.',
    values: {
      COMPLETED: { description: 'Its handler returned.' },
      CANCELLED: { description: 'The host cancelled it while it was queued.' },
    },
  });
  builder.objectFields(jobType(TYPE_NAMES.completed, 'A job that was completed or cancelled.'), (t) => ({
    outcome: t.field({
      type: outcome,
      ...always('How it ended.'),
      resolve: (job) => (job.state === 'completed' ? 'COMPLETED' : 'CANCELLED'),
    }),
    finishedAt: time(t, 'When it ended.', (job) => job.at),
  }));

  return { any, dead, queued, processing };
}
