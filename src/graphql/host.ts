import type { ObjectRef, SchemaTypes } from '@pothos/core';
import type { Reader } from '../read/reader.js';

export type Awaitable<Value> = Value | PromiseLike<Value>;

/** Who is asking. */
export interface Viewer {
  workspaceId: string;
  /** Grants every workspace, and `Query.workQueues`, by being `true`. */
  mayReadAll?: boolean | undefined;
  /** Grants another workspace, by giving `true` and nothing else. */
  mayRead?: ((workspaceId: string) => Awaitable<boolean>) | undefined;
}

/** The host's context and incident rows are opaque from here on. */
export interface Host {
  reader: Reader;
  viewer: (context: object) => Awaitable<Viewer | null | undefined>;
  /** The host's own options for the fields that are added to its types, such as those of its plugins. */
  fieldOptions?: Partial<Record<'workQueue' | 'workQueues' | 'deadJobs', object>>;
  incident: {
    type: ObjectRef<Types, object>;
    load: (workspaceId: string, ids: string[], context: object) => Awaitable<readonly (object | null | undefined)[]>;
    idOf: (incident: object) => string;
    workspaceOf: (incident: object) => string;
  };
}

/** The builder as this module sees it. Its defaults may differ, so every field and argument states its own nullability. */
export type Types = PothosSchemaTypes.ExtendDefaultTypes<{
  Scalars: { DateTime: { Input: unknown; Output: unknown } };
}> &
  SchemaTypes;

export type Builder = PothosSchemaTypes.SchemaBuilder<Types>;
