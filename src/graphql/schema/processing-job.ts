import type { ProcessingJob } from '../../read/listed-job.js';
import { countProcessingJobs, processingJobsIn } from '../../read/processing-jobs.js';
import { processingJobFilter } from '../../validation/filters.js';
import { addConnection } from '../relay/connection.js';
import { nonNull, nullable, optional } from './fields.js';
import { addJobList, prioritiesField } from './job-list.js';
import { addJobType } from './queue-job.js';
import type { SchemaContext } from './schema-context.js';

/** Adds ProcessingJob, its connection, and the list of active work. */
export function addProcessingJob(schemaContext: SchemaContext): void {
  const { builder, refs, loadersOf, time } = schemaContext;
  const processingJob = addJobType<ProcessingJob>(schemaContext, 'ProcessingJob', 'A job that a worker has claimed.');
  builder.objectFields(processingJob, (t) => ({
    startedAt: time(t, 'When this attempt started.', (job) => job.at),
    runningSeconds: t.float({
      ...nonNull('How long this attempt has run.'),
      resolve: (job) => Math.max(0, job.runningSeconds),
    }),
    attemptsRemaining: t.int({
      ...nonNull('Attempts left after this one.'),
      resolve: (job) => job.maxAttempts - job.attempts,
    }),
    progress: t.exposeString('progress', nullable('The last line that its handler reported, with secrets removed.')),
    worker: t.field({
      type: refs.queueWorker,
      ...nullable('Null when its worker has stopped answering; the job is then about to be rescued.'),
      resolve: async (job, _, context) =>
        (await loadersOf(job, context).workers()).find(({ workerId }) => workerId === job.workerId),
    }),
  }));

  addJobList(schemaContext, {
    field: 'processingJobs',
    description: 'The jobs that workers have claimed, longest running first.',
    connection: addConnection(schemaContext, processingJob, 'processing jobs'),
    filterName: 'ProcessingJobFilter',
    what: 'processing jobs',
    filter: processingJobFilter,
    filterFields: (t) => ({
      ...prioritiesField(schemaContext, t),
      agent: t.string(optional('The agent that is running it.')),
    }),
    read: processingJobsIn,
    count: countProcessingJobs,
  });
}
