import type { Pause } from '../../model/holds.js';
import { nonNull, nullable } from './fields.js';
import type { SchemaContext } from './schema-context.js';

/** Adds QueuePause, and the list of them. */
export function addQueuePause({ builder, refs, requestOf, time, nullableTime }: SchemaContext): void {
  const queuePause = builder.objectRef<Pause>('QueuePause').implement({
    description: 'A pause that the host has set. No job that it covers is started.',
    fields: (t) => ({
      type: t.exposeString('type', nullable('Null for every type.')),
      allWorkspaces: t.exposeBoolean(
        'allWorkspaces',
        nonNull('Whether it holds every workspace, and not just this one.'),
      ),
      reason: t.exposeString('reason', nullable('Why, as the host put it.')),
      since: time(t, 'When it began.', (pause) => pause.since),
      until: nullableTime(t, 'When it ends by itself. Null if it lasts until it is lifted.', (pause) => pause.until),
    }),
  });

  builder.objectField(refs.workQueue, 'pauses', (t) =>
    t.field({
      type: [queuePause],
      ...nonNull("The pauses that hold this workspace's jobs: those over all workspaces first, and then by type."),
      resolve: async (loaders, _, context) => requestOf(context).checkList('pauses', await loaders.pauses()),
    }),
  );
}
