import { integer, object, type Schema } from '../model/input.js';
import type { JobState } from '../model/job.js';
import { LIMITS } from '../model/limits.js';
import { priorityOf } from '../model/priority.js';
import { shorten } from '../model/text.js';
import type { ListedJob } from '../read/listed-job.js';
import { parseArguments } from './errors.js';
import { always, maybe } from './fields.js';
import type { JobRefs, Kit } from './kit.js';

export const TYPE_NAMES: Record<JobState, string> = {
  queued: 'QueuedJob',
  processing: 'ProcessingJob',
  dead: 'DeadJob',
  completed: 'FinishedJob',
  cancelled: 'FinishedJob',
};

export const errorLength: Schema<number> = integer(0, LIMITS.errorLength);
const lastErrorArguments = object({ maxLength: errorLength });

export function addJobInterface({ builder, host, loadersOf, time, priority }: Kit): JobRefs['any'] {
  return builder.interfaceRef<ListedJob>('QueueJob').implement({
    description:
      'A job in any state. Payloads are never exposed. Each state has its own `id`, for which `node` is null once the job has left that state; `WorkQueue.jobs` follows a job from state to state.',
    interfaces: [builder.nodeInterfaceRef()],
    resolveType: (job) => TYPE_NAMES[job.state],
    fields: (t) => ({
      jobId: t.exposeString(
        'jobId',
        always('The number that people read and type. It stays the same from state to state.'),
      ),
      type: t.exposeString('type', always('What kind of work it is.')),
      description: t.exposeString('description', maybe('What it is for, as given to `enqueue`.')),
      priority: t.field({ type: priority, ...always('Its tier.'), resolve: (job) => priorityOf(job.priority) }),
      incident: t.field({
        type: host.incident.type,
        ...maybe('Null when the work was not tied to an incident, or that incident no longer exists.'),
        resolve: (job, _, context) =>
          job.incidentId === null ? null : loadersOf(job, context).incidents().load(job.incidentId),
      }),
      workflowId: t.exposeString('workflowId', maybe('The workflow that it belongs to, as given to `enqueue`.')),
      agent: t.exposeString('agent', maybe('The agent that the job is assigned to. Null when any worker may take it.')),
      attempts: t.exposeInt('attempts', always('How many times a worker has started it.')),
      lastError: t.string({
        ...maybe("The latest failed attempt's error, with secrets removed. Null until an attempt fails."),
        args: {
          maxLength: t.arg.int({
            required: true,
            defaultValue: 300,
            description: 'The most characters to give, up to 4000.',
          }),
        },
        resolve: ({ lastError }, args) => {
          // The check runs for every row, so it is spelled out only for a length that is wrong.
          if (args.maxLength < 0 || args.maxLength > LIMITS.errorLength)
            parseArguments('lastError', lastErrorArguments, args);
          return lastError === null ? null : shorten(lastError, args.maxLength);
        },
      }),
      enqueuedAt: time(t, 'When it was enqueued.', (job) => job.enqueuedAt),
    }),
  });
}
