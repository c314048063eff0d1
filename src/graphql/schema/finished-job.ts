import { countFinishedJobs, finishedJobsIn } from '../../read/finished-jobs.js';
import type { FinishedJob } from '../../read/listed-job.js';
import { finishedJobFilter } from '../../validation/filters.js';
import { addConnection } from '../relay/connection.js';
import { nonNull, optional } from './fields.js';
import { addJobList } from './job-list.js';
import { addJobType } from './queue-job.js';
import type { SchemaContext } from './schema-context.js';

/** Adds FinishedJob, its connection, and the list of them. */
export function addFinishedJob(schemaContext: SchemaContext): void {
  const { builder, time } = schemaContext;
  const outcome = builder.enumType('JobOutcome', {
    description: 'How a job that is not dead came to an end.',
    values: {
      COMPLETED: { description: 'Its handler returned.' },
      CANCELLED: { description: 'The host cancelled it while it was queued, or aborted it while it ran.' },
    },
  });

  const finishedJob = addJobType<FinishedJob>(schemaContext, 'FinishedJob', 'A job that was completed or cancelled.');
  builder.objectFields(finishedJob, (t) => ({
    outcome: t.field({
      type: outcome,
      ...nonNull('How it ended.'),
      resolve: (job) => (job.state === 'completed' ? 'COMPLETED' : 'CANCELLED'),
    }),
    finishedAt: time(t, 'When it ended.', (job) => job.at),
  }));

  addJobList(schemaContext, {
    field: 'finishedJobs',
    description: 'Completed and cancelled jobs, newest first.',
    connection: addConnection(schemaContext, finishedJob, 'finished jobs'),
    filterName: 'FinishedJobFilter',
    what: 'finished jobs',
    filter: finishedJobFilter,
    filterFields: (t) => ({ outcome: t.field({ type: outcome, ...optional('Jobs that ended this way.') }) }),
    read: finishedJobsIn,
    count: countFinishedJobs,
  });
}
