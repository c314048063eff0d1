import type { FinishedJob } from '../../read/listed-job.js';
import { nonNull } from './fields.js';
import { addJobType } from './queue-job.js';
import type { SchemaContext } from './schema-context.js';

export function addFinishedJob(schemaContext: SchemaContext): void {
  const { builder, time } = schemaContext;
  const outcome = builder.enumType('JobOutcome', {
    description: 'How a job that is not dead came to an end.',
    values: {
      COMPLETED: { description: 'Its handler returned.' },
      CANCELLED: { description: 'The host cancelled it while it was queued.' },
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
}
