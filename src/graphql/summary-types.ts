import type { FieldMap } from '@pothos/core';
import type { Health, HealthStatus } from '../model/health.js';
import type { Latency } from '../model/latency.js';
import { availableSlotsOf, capacityOf } from '../model/workers.js';
import type { ActivityPoint } from '../read/activity.js';
import type { Figures, Overview } from '../read/summaries.js';
import { always, maybe } from './fields.js';
import type { Types } from './host.js';
import type { Kit, Ref } from './kit.js';

type Summary = Overview['summaries'][number];

export interface SummaryRefs {
  summary: Ref<Summary>;
  totals: Ref<Figures>;
  activity: Ref<ActivityPoint>;
}

export const ACTIVITY_DESCRIPTION: string =
  'The last 60 minutes, one point each, oldest first, with zeros where nothing happened.';

const STATUSES: Record<HealthStatus, { description: string }> = {
  NO_WORKERS: { description: 'Some due job has no live worker that may take it and is not draining.' },
  FALLING_BEHIND: { description: "Due work has waited past the type's threshold and the queue is not shrinking." },
  NEEDS_ATTENTION: { description: 'Some dead job has not been retried.' },
  CATCHING_UP: { description: "Due work has waited past the type's threshold, but the queue is shrinking." },
  HEALTHY: { description: 'None of the others applies.' },
};

function addHealthType({ builder }: Kit): Ref<Health> {
  const status = builder.enumType('QueueHealthStatus', {
    description:
      "The first that applies of NO_WORKERS, FALLING_BEHIND, NEEDS_ATTENTION, CATCHING_UP and HEALTHY. A type's threshold is five minutes unless set. It is shrinking when it has fewer queued jobs than three minutes ago.",
    values: STATUSES,
  });
  return builder.objectRef<Health>('QueueHealth').implement({
    description: 'Whether a type is stuck, and why.',
    fields: (t) => ({
      status: t.expose('status', { type: status, ...always('The verdict.') }),
      reason: t.exposeString('reason', always('One sentence with the figures that led to the status.')),
      drainSeconds: t.exposeFloat(
        'drainSeconds',
        maybe('Time until the due work is done at the recent net rate. Null when the queue is not shrinking.'),
      ),
    }),
  });
}

export function addSummaryTypes(kit: Kit): SummaryRefs {
  const { builder, loadersOf, time } = kit;
  const health = addHealthType(kit);

  const latency = builder.objectRef<Latency>('QueueLatency').implement({
    description: 'From due to started, within 10%.',
    fields: (t) => ({
      p50Seconds: t.exposeFloat('p50Seconds', always('Half of the jobs waited no longer than this.')),
      p95Seconds: t.exposeFloat('p95Seconds', always('95% of the jobs waited no longer than this.')),
    }),
  });

  const activity = builder.objectRef<ActivityPoint>('QueueActivity').implement({
    description: 'What happened in one minute.',
    fields: (t) => ({
      start: time(t, 'When the minute began.', (point) => point.start),
      enqueued: t.exposeInt('enqueued', always('Jobs that were added.')),
      completed: t.exposeInt('completed', always('Jobs whose handler returned.')),
      failedAttempts: t.exposeInt('failedAttempts', always('Attempts that failed, last ones included.')),
      died: t.exposeInt('died', always('Jobs that were given up on.')),
    }),
  });

  const figures = (t: PothosSchemaTypes.ObjectFieldBuilder<Types, Figures>): FieldMap => ({
    queued: t.exposeInt(
      'queued',
      always('Waiting for a worker, including work scheduled for later and work awaiting retry.'),
    ),
    awaitingRetry: t.exposeInt(
      'awaitingRetry',
      always('The part of `queued` that has failed before and will be tried again.'),
    ),
    processing: t.exposeInt('processing', always('Claimed by a worker.')),
    dead: t.exposeInt('dead', always('Failed its last allowed attempt.')),
    oldestWaitingSeconds: t.exposeFloat(
      'oldestWaitingSeconds',
      maybe('How long the oldest job that is already due has waited. Null when none is due.'),
    ),
    latency: t.field({
      type: latency,
      ...maybe('How long jobs that started in the last 15 minutes had waited. Null when none started.'),
      resolve: async (row, _, context) => (await loadersOf(row, context).latency())(row.type),
    }),
  });

  const summary = builder.objectRef<Summary>('QueueSummary').implement({
    description: 'The outstanding and dead work of one type.',
    fields: (t) => ({
      ...figures(t as never),
      type: t.exposeString('type', always('The job type.')),
      health: t.field({
        type: health,
        ...always('Is it stuck, and why?'),
        resolve: async (row, _, context) => (await loadersOf(row, context).health())(row.type),
      }),
      activity: t.field({
        type: [activity],
        ...always(ACTIVITY_DESCRIPTION),
        resolve: async (row, _, context) => (await loadersOf(row, context).activity())(row.type),
      }),
    }),
  });

  const totals = builder.objectRef<Figures>('QueueTotals').implement({
    description: 'The outstanding and dead work of all types.',
    fields: (t) => ({
      ...figures(t),
      capacity: t.int({
        ...always("How many jobs the listed workers can run at once, draining ones aside: M in 'Running N / M'."),
        resolve: async (row, _, context) => capacityOf(await loadersOf(row, context).workers()),
      }),
      availableSlots: t.int({
        ...always('The part of `capacity` that is free. Shared workers may be busy for other workspaces.'),
        resolve: async (row, _, context) => {
          const loaders = loadersOf(row, context);
          return availableSlotsOf(...(await Promise.all([loaders.workers(), loaders.workload()])));
        },
      }),
    }),
  });

  return { summary, totals, activity };
}
