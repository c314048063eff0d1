import { ACTIVITY_MINUTES } from '../../model/time-windows.js';
import { nonNull } from './fields.js';
import type { SchemaContext } from './schema-context.js';

export const ACTIVITY_DESCRIPTION: string = `The last ${ACTIVITY_MINUTES} minutes, one point each, oldest first, with zeros where nothing happened.`;

export function addQueueActivity({ refs, time }: SchemaContext): void {
  refs.queueActivity.implement({
    description: 'What happened in one minute.',
    fields: (t) => ({
      start: time(t, 'When the minute began.', (point) => new Date(1000 * point.start).toISOString()),
      enqueued: t.exposeInt('enqueued', nonNull('Jobs that were added.')),
      completed: t.exposeInt('completed', nonNull('Jobs whose handler returned.')),
      failedAttempts: t.exposeInt('failedAttempts', nonNull('Attempts that failed, last ones included.')),
      died: t.exposeInt('died', nonNull('Jobs that were given up on.')),
    }),
  });
}
