import type { InterfaceRef, ObjectRef } from '@pothos/core';
import type { JobPriority } from '../model/priority.js';
import type { LiveWorker } from '../model/workers.js';
import type { FailureGroup } from '../read/failure-groups.js';
import type { ListedJob } from '../read/listed-job.js';
import type { TimeField } from './fields.js';
import type { Builder, Host, Types } from './host.js';
import type { WorkspaceLoaders } from './loaders.js';
import type { VisitOf } from './visit.js';

export type Ref<Shape> = ObjectRef<Types, Shape>;

/** What each part of the schema is built with. Refs are made per call, because each belongs to one builder. */
export interface Kit {
  builder: Builder;
  host: Host;
  visitOf: VisitOf;
  /** The request's loaders for the workspace that a parent object belongs to. */
  loadersOf: (parent: { workspaceId: string }, context: object) => WorkspaceLoaders;
  time: TimeField;
  priority: PothosSchemaTypes.EnumRef<Types, JobPriority>;
}

/** The types that jobs point to. */
export interface JobNeighbours {
  worker: Ref<LiveWorker>;
  failureGroup: Ref<FailureGroup>;
}

export interface JobRefs {
  any: InterfaceRef<Types, ListedJob>;
  dead: Ref<ListedJob>;
  queued: Ref<ListedJob>;
  processing: Ref<ListedJob>;
}
