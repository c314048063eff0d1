import type { LiveWorker } from '../model/workers.js';
import { always } from './fields.js';
import type { Kit, Ref } from './kit.js';

export function addWorkerType({ builder, time }: Kit): Ref<LiveWorker> {
  return builder.objectRef<LiveWorker>('QueueWorker').implement({
    description: 'A running worker that is answering.',
    fields: (t) => ({
      workerId: t.exposeString('workerId', always('Names this run of the worker. A restart has a new one.')),
      agent: t.exposeString('agent', always('The name that it goes by, which other workers may share.')),
      types: t.exposeStringList('types', always('The job types that it takes.')),
      capacity: t.exposeInt('capacity', always('How many jobs it can run at once.')),
      draining: t.exposeBoolean('draining', always('Whether it is finishing what it has and taking nothing new.')),
      startedAt: time(t, 'When it started.', (worker) => worker.startedAt),
      lastSeenAt: time(t, 'The time of its last heartbeat.', (worker) => worker.lastSeenAt),
    }),
  });
}
