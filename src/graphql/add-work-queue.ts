import { createContextCache, type ObjectParam, type ParentShape, type SchemaTypes } from '@pothos/core';
import '@pothos/plugin-relay';
import * as v from 'valibot';
import { callback, InputError, object, parse } from '../model/input.js';
import { type ReadableQueue, readableQueue } from '../read/reader.js';
import { addFailureGroupType } from './failure-group-type.js';
import { addDateTime } from './fields.js';
import type { Awaitable, Builder, Host, Viewer } from './host.js';
import { addJobTypes } from './job-types.js';
import type { Kit } from './kit.js';
import { addListFields } from './list-fields.js';
import { Visit, type VisitOf } from './visit.js';
import { addWorkQueueType } from './work-queue-type.js';
import { addWorkerType } from './worker-type.js';

export interface AddWorkQueueOptions<Types extends SchemaTypes, Ref extends ObjectParam<Types>> {
  queue: ReadableQueue;
  /** Who is asking, or null for nobody. */
  viewer: (context: Types['Context']) => Awaitable<Viewer | null | undefined>;
  incident: {
    /** The host's own Incident type, which gains `deadJobs`. */
    type: Ref;
    /** Gives the incidents that exist, in any order. */
    load: (
      workspaceId: string,
      ids: string[],
      context: Types['Context'],
    ) => Awaitable<readonly NoInfer<ParentShape<Types, Ref>>[]>;
    /** The id that was given to `enqueue`. */
    idOf: (incident: ParentShape<Types, Ref>) => string;
    workspaceOf: (incident: ParentShape<Types, Ref>) => string;
  };
}

const hostOptions = object({
  queue: readableQueue,
  viewer: callback<Host['viewer']>(),
  incident: object({
    type: v.custom<Host['incident']['type']>(Boolean, 'must be a Pothos object type'),
    load: callback<Host['incident']['load']>(),
    idOf: callback<Host['incident']['idOf']>(),
    workspaceOf: callback<Host['incident']['workspaceOf']>(),
  }),
});

export function addTypes(builder: Builder, host: Host, visitOf: VisitOf): void {
  const kit: Kit = {
    builder,
    host,
    visitOf,
    loadersOf: ({ workspaceId }, context) => visitOf(context).within(workspaceId),
    time: addDateTime(builder),
    priority: builder.enumType('JobPriority', {
      description: "A worker's next free slot goes to the highest tier. Nothing interrupts running work.",
      values: {
        CRITICAL: { description: 'Passes everything that waits.' },
        HIGH: { description: 'Ahead of the usual work.' },
        NORMAL: { description: 'The default.' },
        LOW: { description: 'Runs only when nothing higher wants the slot.' },
      },
    }),
  };
  const neighbours = { worker: addWorkerType(kit), failureGroup: addFailureGroupType(kit) };
  const jobs = addJobTypes(kit, neighbours);
  addListFields(kit, addWorkQueueType(kit, neighbours, jobs) as never, jobs);
}

/** Adds `Query.workQueue`, its types and `deadJobs` on the host's Incident type to the host's Pothos schema. */
export function addWorkQueue<Types extends SchemaTypes, Ref extends ObjectParam<Types>>(
  builder: PothosSchemaTypes.SchemaBuilder<Types>,
  options: AddWorkQueueOptions<Types, Ref>,
): void {
  const { queue: reader, viewer, incident } = parse('addWorkQueue', hostOptions, options);
  const ours = builder as unknown as Builder;
  if (!ours?.options?.plugins?.includes('relay')) {
    throw new InputError(
      'addWorkQueue: the builder needs the Relay plugin. Add RelayPlugin from @pothos/plugin-relay to its "plugins".',
    );
  }
  const host = { reader, viewer, incident };
  addTypes(
    ours,
    host,
    createContextCache((context) => new Visit(host, context)),
  );
}
