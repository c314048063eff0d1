import type { Health, HealthStatus } from '../../model/health.js';
import { nonNull, nullable } from './fields.js';
import type { Ref, SchemaContext } from './schema-context.js';

const STATUSES: Record<HealthStatus, { description: string }> = {
  PAUSED: { description: 'The host has paused this type.' },
  NO_WORKERS: { description: 'Some due job has no live worker that may take it and is not draining.' },
  FAILING: { description: 'Some jobs await a retry, and the latest attempts have mostly failed.' },
  FALLING_BEHIND: { description: "Due work has waited past the type's threshold and the queue is not shrinking." },
  NEEDS_ATTENTION: { description: 'Some dead job has not been retried.' },
  CATCHING_UP: { description: "Due work has waited past the type's threshold, but the queue is shrinking." },
  HEALTHY: { description: 'None of the others applies.' },
};

export function addQueueHealth({ builder }: SchemaContext): Ref<Health> {
  const status = builder.enumType('QueueHealthStatus', {
    description:
      "The first that applies of PAUSED, NO_WORKERS, FAILING, FALLING_BEHIND, NEEDS_ATTENTION, CATCHING_UP and HEALTHY. A type's threshold is five minutes unless set. It is shrinking when it has fewer queued jobs than three minutes ago.",
    values: STATUSES,
  });
  return builder.objectRef<Health>('QueueHealth').implement({
    description: 'Whether a type is stuck, and why.',
    fields: (t) => ({
      status: t.expose('status', { type: status, ...nonNull('The verdict.') }),
      reason: t.exposeString('reason', nonNull('One sentence with the figures that led to the status.')),
      drainSeconds: t.exposeFloat(
        'drainSeconds',
        nullable('Time until the due work is done at the recent net rate. Null when the queue is not shrinking.'),
      ),
    }),
  });
}
