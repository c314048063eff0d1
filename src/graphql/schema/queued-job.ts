import { LIMITS, ROW_WEIGHTS } from '../../model/limits.js';
import { type WaitReason, waitReasonOf } from '../../model/workers.js';
import type { QueuedJob } from '../../read/listed-job.js';
import { countQueuedJobs, queuedJobIds, queuedJobsIn } from '../../read/queued-jobs.js';
import { queuedJobFilter } from '../../validation/filters.js';
import { clientError } from '../errors.js';
import { addConnection } from '../relay/connection.js';
import { nonNull, nullable, optional } from './fields.js';
import { addJobList, patternField, prioritiesField } from './job-list.js';
import { addJobType } from './queue-job.js';
import type { SchemaContext } from './schema-context.js';

const WAIT_REASONS: Record<WaitReason, { description: string }> = {
  BACKING_OFF: { description: 'An attempt failed, and the wait before the next has not ended.' },
  SCHEDULED: { description: 'It was enqueued for later, or its handler has postponed it.' },
  PAUSED: { description: 'The host has paused its type.' },
  NO_WORKER: { description: 'No live worker takes its type, or the agent that it is assigned to is offline.' },
  DRAINING: { description: 'Every worker that could take it is draining.' },
  LIMITED: { description: 'A limit on how many jobs of its type may run or start is full.' },
  AT_CAPACITY: { description: 'Every worker that could take it is full.' },
  READY: { description: 'A worker has room and takes jobs in priority order.' },
};

/** Adds QueuedJob, its connection, and the backlog. */
export function addQueuedJob(schemaContext: SchemaContext): void {
  const { builder, refs, requestOf, loadersOf, time } = schemaContext;
  const waitReason = builder.enumType('JobWaitReason', {
    description:
      'Why a queued job has not started: the first that applies of BACKING_OFF, SCHEDULED, PAUSED, NO_WORKER, DRAINING, LIMITED, AT_CAPACITY and READY.',
    values: WAIT_REASONS,
  });

  const queuedJob = addJobType<QueuedJob>(schemaContext, 'QueuedJob', 'A job that waits for a worker or for its time.');
  builder.objectFields(queuedJob, (t) => ({
    runAt: time(t, 'When it became, or will become, due.', (job) => job.at),
    attemptsRemaining: t.int({
      ...nonNull('How many more times it may be started.'),
      resolve: (job) => job.maxAttempts - job.attempts,
    }),
    failureGroup: t.field({
      type: refs.failureGroup,
      ...nullable('The retrying group that it is in. Null unless it has failed.'),
      resolve: (job, _, context) =>
        job.signature === null
          ? null
          : loadersOf(job, context).groups({ isRetrying: true }).bySignature().load(job.signature),
    }),
    waitReason: t.field({
      type: waitReason,
      ...nonNull('Why it has not started.'),
      resolve: async (job, _, context) => {
        const loaders = loadersOf(job, context);
        const [holdsOf, workers, workload] = await Promise.all([
          loaders.holds(),
          loaders.workers(),
          loaders.workload(),
        ]);
        return waitReasonOf(job, holdsOf(job.type), workers, workload);
      },
    }),
  }));

  const connection = addConnection(schemaContext, queuedJob, 'queued jobs');
  builder.objectField(connection, 'allJobIds', (t) =>
    t.stringList({
      ...nonNull(
        'Every matching job id, beyond this page too, for Select All. An error, never a shorter list, past 100,000.',
      ),
      resolve: async ({ list }, _, context) => {
        requestOf(context).chargeRows(ROW_WEIGHTS.allJobIds);
        const ids = await queuedJobIds(list.scope, list.filter);
        if (ids) return ids;
        throw clientError(
          'BAD_USER_INPUT',
          `allJobIds: more jobs match than the limit of ${LIMITS.selectedIds}. Narrow the filter.`,
        );
      },
    }),
  );

  addJobList(schemaContext, {
    field: 'queuedJobs',
    description:
      'The backlog: highest priority first, then earliest `runAt`. A job whose priority changes moves, so restart paging after an action.',
    connection,
    filterName: 'QueuedJobFilter',
    what: 'queued jobs',
    filter: queuedJobFilter,
    filterFields: (t) => ({
      ...prioritiesField(schemaContext, t),
      agent: t.string(optional('The agent that it is assigned to.')),
      signature: t.string(optional('Jobs of the retrying group with this signature.')),
      ...patternField(t),
      awaitingRetry: t.boolean(optional('Jobs that have, or have not, failed before.')),
    }),
    read: queuedJobsIn,
    count: countQueuedJobs,
  });
}
