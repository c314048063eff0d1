import { encodeGlobalID } from '@pothos/plugin-relay';
import type { GraphQLResolveInfo } from 'graphql';
import { describeLimit } from '../../model/health.js';
import type { Latency } from '../../model/latency.js';
import { LATENCY_MINUTES } from '../../model/time-windows.js';
import { availableSlotsOf, capacityOf } from '../../model/workers.js';
import type { Figures, Overview } from '../../read/summaries.js';
import type { WorkspaceLoaders } from '../loaders.js';
import { nodeKey } from '../relay/node-id.js';
import { selectedFields } from '../selected-fields.js';
import { nonNull, nullable } from './fields.js';
import { ACTIVITY_DESCRIPTION } from './queue-activity.js';
import { addQueueHealth } from './queue-health.js';
import type { Ref, SchemaContext } from './schema-context.js';

/** What the fields of a summary or of the totals read besides the overview. */
const READS_OF_FIELD = new Map<string, (loaders: WorkspaceLoaders) => Promise<unknown>[]>([
  ['health', (loaders) => [loaders.verdicts(), loaders.holds()]],
  ['fullLimit', (loaders) => [loaders.holds()]],
  ['activity', (loaders) => [loaders.activity()]],
  ['latency', (loaders) => [loaders.latency()]],
  ['capacity', (loaders) => [loaders.workers()]],
  ['availableSlots', (loaders) => [loaders.workers(), loaders.workload()]],
]);

/** Reads the overview in one round trip, and so in one snapshot, with what the query goes on to ask of it. */
export async function overviewFor(loaders: WorkspaceLoaders, info: GraphQLResolveInfo): Promise<Overview> {
  const ahead = [...selectedFields(info)].flatMap((field) => READS_OF_FIELD.get(field)?.(loaders) ?? []);
  const [overview] = await Promise.all([loaders.overview(), ...ahead]);
  return overview;
}

/** The fields that one type's summary and the totals over all types both have. */
function addFigures({ builder, loadersOf }: SchemaContext, type: Ref<Figures>, latency: Ref<Latency>): void {
  builder.objectFields(type, (t) => ({
    queued: t.exposeInt(
      'queued',
      nonNull('Waiting for a worker, including work scheduled for later and work awaiting retry.'),
    ),
    awaitingRetry: t.exposeInt(
      'awaitingRetry',
      nonNull('The part of `queued` that has failed before and will be tried again.'),
    ),
    processing: t.exposeInt('processing', nonNull('Claimed by a worker.')),
    stalled: t.exposeInt(
      'stalled',
      nonNull('The part of `processing` whose worker has stopped answering. The next worker to look rescues them.'),
    ),
    dead: t.exposeInt('dead', nonNull('Failed its last allowed attempt.')),
    oldestWaitingSeconds: t.exposeFloat(
      'oldestWaitingSeconds',
      nullable('How long the oldest job that is already due has waited. Null when none is due.'),
    ),
    latency: t.field({
      type: latency,
      ...nullable(
        `How long jobs that started in the last ${LATENCY_MINUTES} minutes had waited. Null when none started.`,
      ),
      resolve: async (row, _, context) => (await loadersOf(row, context).latency())(row.type),
    }),
  }));
}

/** Adds QueueSummary, and QueueTotals, which is the same over all types. */
export function addQueueSummary(schemaContext: SchemaContext): void {
  const { builder, refs, loadersOf } = schemaContext;
  const health = addQueueHealth(schemaContext);

  const latency = builder.objectRef<Latency>('QueueLatency').implement({
    description: 'From due to started, within 10%.',
    fields: (t) => ({
      p50Seconds: t.exposeFloat('p50Seconds', nonNull('Half of the jobs waited no longer than this.')),
      p95Seconds: t.exposeFloat('p95Seconds', nonNull('95% of the jobs waited no longer than this.')),
    }),
  });
  addFigures(schemaContext, refs.queueSummary, latency);
  addFigures(schemaContext, refs.queueTotals, latency);

  refs.queueSummary.implement({
    description: 'The outstanding and dead work of one type.',
    fields: (t) => ({
      id: t.id({
        ...nonNull("Unique over workspaces and types, so that a client's cache can merge summaries."),
        resolve: (row) => encodeGlobalID('QueueSummary', nodeKey(row.workspaceId, row.type)),
      }),
      type: t.exposeString('type', nonNull('The job type.')),
      health: t.field({
        type: health,
        ...nonNull('Is it stuck, and why?'),
        resolve: async (row, _, context) => {
          const loaders = loadersOf(row, context);
          const [{ healthOf }, holdsOf, commonestCause] = await Promise.all([
            loaders.verdicts(),
            loaders.holds(),
            row.awaitingRetry > 0 ? loaders.commonestCauses().load(row.type) : null,
          ]);
          return healthOf(row.type, { ...holdsOf(row.type), commonestCause });
        },
      }),
      fullLimit: t.string({
        ...nullable(
          'The limit that lets no further job of this type start just now, such as "2 running jobs in a workspace". Null when none is full.',
        ),
        resolve: async (row, _, context) => {
          const { fullLimit } = (await loadersOf(row, context).holds())(row.type);
          return fullLimit && describeLimit(fullLimit);
        },
      }),
      activity: t.field({
        type: [refs.queueActivity],
        ...nonNull(ACTIVITY_DESCRIPTION),
        resolve: async (row, _, context) => (await loadersOf(row, context).activity())(row.type),
      }),
    }),
  });

  refs.queueTotals.implement({
    description: 'The outstanding and dead work of all types.',
    fields: (t) => ({
      capacity: t.int({
        ...nonNull("How many jobs the listed workers can run at once, draining ones aside: M in 'Running N / M'."),
        resolve: async (row, _, context) => capacityOf(await loadersOf(row, context).workers()),
      }),
      availableSlots: t.int({
        ...nonNull('The part of `capacity` that is free. Shared workers may be busy for other workspaces.'),
        resolve: async (row, _, context) => {
          const loaders = loadersOf(row, context);
          return availableSlotsOf(...(await Promise.all([loaders.workers(), loaders.workload()])));
        },
      }),
    }),
  });
}
