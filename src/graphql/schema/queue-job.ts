import { type JobState, KEPT_ATTEMPTS } from '../../model/job.js';
import { cleanJobId } from '../../model/job-id.js';
import { priorityOf } from '../../model/priority.js';
import type { ListedJob } from '../../read/listed-job.js';
import { ID_DESCRIPTION, nodeKey, parseNodeKey } from '../relay/node-id.js';
import { MAX_LENGTH, shortenedError } from './error-field.js';
import { nonNull, nullable } from './fields.js';
import { addJobAttempt } from './job-attempt.js';
import type { Ref, SchemaContext } from './schema-context.js';

const TYPE_NAMES: Record<JobState, string> = {
  queued: 'QueuedJob',
  processing: 'ProcessingJob',
  dead: 'DeadJob',
  completed: 'FinishedJob',
  cancelled: 'FinishedJob',
};

export function addQueueJob(schemaContext: SchemaContext): void {
  const { builder, host, refs, requestOf, loadersOf, time } = schemaContext;
  const jobAttempt = addJobAttempt(schemaContext);
  refs.queueJob.implement({
    description:
      'A job in any state. Payloads are never exposed. Each state has its own `id`, for which `node` is null once the job has left that state; `WorkQueue.jobs` follows a job from state to state.',
    interfaces: [builder.nodeInterfaceRef()],
    resolveType: (job) => TYPE_NAMES[job.state],
    fields: (t) => ({
      jobId: t.exposeString(
        'jobId',
        nonNull('The number that people read and type. It stays the same from state to state.'),
      ),
      type: t.exposeString('type', nonNull('What kind of work it is.')),
      description: t.exposeString('description', nullable('What it is for, as given to `enqueue`.')),
      priority: t.field({
        type: refs.jobPriority,
        ...nonNull('How urgent it is.'),
        resolve: (job) => priorityOf(job.rank),
      }),
      incident: t.field({
        type: host.incident.type,
        ...nullable('Null when the work was not tied to an incident, or that incident no longer exists.'),
        resolve: (job, _, context) =>
          job.incidentId === null ? null : loadersOf(job, context).incidents().load(job.incidentId),
      }),
      workflowId: t.exposeString('workflowId', nullable('The workflow that it belongs to, as given to `enqueue`.')),
      agent: t.exposeString(
        'agent',
        nullable('The agent that the job is assigned to. Null when any worker may take it.'),
      ),
      attempts: t.exposeInt('attempts', nonNull('How many times a worker has started it.')),
      lastError: t.string({
        ...nullable("The latest failed attempt's error, with secrets removed. Null until an attempt fails."),
        args: { maxLength: t.arg.int(MAX_LENGTH) },
        resolve: ({ lastError }, args) => shortenedError('lastError', lastError, args),
      }),
      history: t.field({
        type: [jobAttempt],
        ...nonNull(
          `Attempts that have ended, newest first: the last ${KEPT_ATTEMPTS} at least. Those made by version 0.1 are not among them.`,
        ),
        resolve: async (job, _, context) => {
          const ended = job.state === 'processing' ? job.attempts - 1 : job.attempts;
          if (ended === 0) return [];
          requestOf(context).chargeRows(Math.min(ended, KEPT_ATTEMPTS));
          const history = await loadersOf(job, context).histories().load(job.jobId);
          // The job may have run again since its row was read.
          return requestOf(context).checkList(
            'history',
            history.filter(({ number }) => number <= ended),
          );
        },
      }),
      enqueuedAt: time(t, 'When it was enqueued.', (job) => job.enqueuedAt),
    }),
  });
}

/** Adds the type for the jobs in one state, as a node that implements QueueJob. The caller adds its own fields. */
export function addJobType<Job extends ListedJob>(
  { builder, refs, requestOf, loadersOf }: SchemaContext,
  name: string,
  description: string,
): Ref<Job> {
  const type = builder.objectRef<ListedJob>(name);
  builder.node(type, {
    description,
    interfaces: [refs.queueJob],
    brandLoadedObjects: true,
    id: { description: ID_DESCRIPTION, resolve: (job) => nodeKey(job.workspaceId, job.jobId) },
    loadWithoutCache: async (key: string, context: object) => {
      const wanted = parseNodeKey(key);
      if (!wanted || cleanJobId(wanted.id) !== wanted.id) return null;
      if (!(await requestOf(context).mayRead(wanted.workspaceId))) return null;
      requestOf(context).chargeRows(1);
      const job = await loadersOf(wanted, context).jobs().load(wanted.id);
      return job && TYPE_NAMES[job.state] === name ? job : null;
    },
  });
  // `resolveType` and the load above both go by the job's state, so only jobs in this one reach the type.
  return type as Ref<Job>;
}
