import { createContextCache, type ObjectParam, type ParentShape, type SchemaTypes } from '@pothos/core';
import '@pothos/plugin-relay';
import * as v from 'valibot';
import { type ReadableQueue, readableQueue } from '../read/reader.js';
import { callback, InputError, object, parse } from '../validation/input.js';
import type { Awaitable, Builder, Host, Viewer } from './host.js';
import { RequestContext } from './request-context.js';
import { addTypes } from './schema/add-types.js';

/** A field's options apart from those that make it what it is. Plugins add theirs, such as `authScopes`. */
type OwnFieldOptions<Types extends SchemaTypes, Parent> = Omit<
  PothosSchemaTypes.ObjectFieldOptions<Types, Parent, 'String', true, Record<never, never>, unknown>,
  'type' | 'args' | 'nullable' | 'resolve'
>;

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
  /** The host's own options for each field that is added to its types. */
  fieldOptions?: {
    workQueue?: OwnFieldOptions<Types, Types['Root']>;
    workQueues?: OwnFieldOptions<Types, Types['Root']>;
    deadJobs?: OwnFieldOptions<Types, ParentShape<Types, Ref>>;
  };
}

const ofField = v.optional(v.looseObject({}, 'must be an object'));

const hostOptions = object({
  fieldOptions: v.optional(object({ workQueue: ofField, workQueues: ofField, deadJobs: ofField })),
  queue: readableQueue,
  viewer: callback<Host['viewer']>(),
  incident: object({
    type: v.custom<Host['incident']['type']>(Boolean, 'must be a Pothos object type'),
    load: callback<Host['incident']['load']>(),
    idOf: callback<Host['incident']['idOf']>(),
    workspaceOf: callback<Host['incident']['workspaceOf']>(),
  }),
});

/** Adds `Query.workQueue`, its types and `deadJobs` on the host's Incident type to the host's Pothos schema. */
export function addWorkQueue<Types extends SchemaTypes, Ref extends ObjectParam<Types>>(
  builder: PothosSchemaTypes.SchemaBuilder<Types>,
  options: AddWorkQueueOptions<Types, Ref>,
): void {
  const { queue: reader, viewer, incident, fieldOptions } = parse('addWorkQueue', hostOptions, options);
  const ours = builder as unknown as Builder;
  if (!ours?.options?.plugins?.includes('relay')) {
    throw new InputError(
      'addWorkQueue: the builder needs the Relay plugin. Add RelayPlugin from @pothos/plugin-relay to its "plugins".',
    );
  }
  const host = { reader, viewer, incident, fieldOptions };
  addTypes(
    ours,
    host,
    createContextCache((context) => new RequestContext(host, context)),
  );
}
