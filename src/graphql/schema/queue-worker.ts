import { nonNull } from './fields.js';
import type { SchemaContext } from './schema-context.js';

export function addQueueWorker({ refs, time }: SchemaContext): void {
  refs.queueWorker.implement({
    description: 'A running worker that is answering.',
    fields: (t) => ({
      workerId: t.exposeString('workerId', nonNull('Names this run of the worker. A restart has a new one.')),
      agent: t.exposeString('agent', nonNull('The name that it goes by, which other workers may share.')),
      types: t.exposeStringList('types', nonNull('The job types that it takes.')),
      capacity: t.exposeInt('capacity', nonNull('How many jobs it can run at once.')),
      draining: t.exposeBoolean('draining', nonNull('Whether it is finishing what it has and taking nothing new.')),
      startedAt: time(t, 'When it started.', (worker) => worker.startedAt),
      lastSeenAt: time(t, 'The time of its last heartbeat.', (worker) => worker.lastSeenAt),
    }),
  });
}
