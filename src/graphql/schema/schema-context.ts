import type { ImplementableInterfaceRef, ImplementableObjectRef, ObjectRef } from '@pothos/core';
import type { JobPriority } from '../../model/priority.js';
import type { LiveWorker } from '../../model/workers.js';
import type { ActivityPoint } from '../../read/activity.js';
import type { FailureGroup } from '../../read/failure-groups.js';
import type { ListedJob } from '../../read/listed-job.js';
import type { Figures, Summary } from '../../read/summaries.js';
import type { Builder, Host, Types } from '../host.js';
import type { WorkspaceLoaders } from '../loaders.js';
import type { RequestOf } from '../request-context.js';
import { addDateTime, type TimeFields } from './fields.js';

export type Ref<Shape> = ObjectRef<Types, Shape>;
type Declared<Shape> = ImplementableObjectRef<Types, Shape>;

/** The types that more than one file names. Each is implemented by the file of its name. */
interface Refs {
  workQueue: Declared<WorkspaceLoaders>;
  queueSummary: Declared<Summary>;
  queueTotals: Declared<Figures>;
  queueActivity: Declared<ActivityPoint>;
  queueWorker: Declared<LiveWorker>;
  failureGroup: Declared<FailureGroup>;
  queueJob: ImplementableInterfaceRef<Types, ListedJob>;
  jobPriority: PothosSchemaTypes.EnumRef<Types, JobPriority>;
}

/** What each part of the schema is built with. It is made for each builder, because a ref belongs to one. */
export interface SchemaContext extends TimeFields {
  builder: Builder;
  host: Host;
  refs: Refs;
  requestOf: RequestOf;
  /** The request's loaders for the workspace that a parent object belongs to. */
  loadersOf: (parent: { workspaceId: string }, context: object) => WorkspaceLoaders;
}

export function createSchemaContext(builder: Builder, host: Host, requestOf: RequestOf): SchemaContext {
  const refs: Refs = {
    workQueue: builder.objectRef('WorkQueue'),
    queueSummary: builder.objectRef('QueueSummary'),
    queueTotals: builder.objectRef('QueueTotals'),
    queueActivity: builder.objectRef('QueueActivity'),
    queueWorker: builder.objectRef('QueueWorker'),
    failureGroup: builder.objectRef('FailureGroup'),
    queueJob: builder.interfaceRef('QueueJob'),
    jobPriority: builder.enumType('JobPriority', {
      description: "A worker's next free slot goes to the highest priority. Nothing interrupts running work.",
      values: {
        CRITICAL: { description: 'Passes everything that waits.' },
        HIGH: { description: 'Ahead of the usual work.' },
        NORMAL: { description: 'The default.' },
        LOW: { description: 'Runs only when nothing higher wants the slot.' },
      },
    }),
  };
  return {
    builder,
    host,
    refs,
    requestOf,
    loadersOf: ({ workspaceId }, context) => requestOf(context).within(workspaceId),
    ...addDateTime(builder),
  };
}
