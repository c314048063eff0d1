import * as v from 'valibot';
import { list, name, object } from '../model/input.js';
import { cleanJobId } from '../model/job-id.js';
import { LIMITS } from '../model/limits.js';
import { largestGroups } from '../read/failure-groups.js';
import { parseArguments } from './errors.js';
import { always, maybe, optional } from './fields.js';
import type { JobNeighbours, JobRefs, Kit, Ref } from './kit.js';
import type { WorkspaceLoaders } from './loaders.js';
import { ID_DESCRIPTION } from './node-id.js';
import { pageSize } from './paging.js';
import { ACTIVITY_DESCRIPTION, addSummaryTypes } from './summary-types.js';

const ARGUMENTS = {
  jobs: object({ jobIds: list(v.string(), LIMITS.idsPerLookup) }),
  failureGroups: object({ first: pageSize, type: v.optional(name) }),
  activity: object({ type: v.optional(name) }),
};

export function addWorkQueueType(kit: Kit, neighbours: JobNeighbours, jobs: JobRefs): Ref<WorkspaceLoaders> {
  const { builder, visitOf, time } = kit;
  const { summary, totals, activity } = addSummaryTypes(kit);
  const workQueue = builder.objectRef<WorkspaceLoaders>('WorkQueue');

  builder.node(workQueue, {
    description: 'What runs in the background for one workspace, and what was given up on.',
    brandLoadedObjects: true,
    id: { description: ID_DESCRIPTION, resolve: ({ workspaceId }) => workspaceId },
    loadWithoutCache: async (workspaceId: string, context: object) =>
      (await visitOf(context).mayRead(workspaceId)) ? visitOf(context).within(workspaceId) : null,
    fields: (t) => ({
      workspaceId: t.exposeString('workspaceId', always("The platform's own id of the workspace.")),
      asOf: time(
        t,
        "The database's clock when the counts were read.",
        async (loaders) => (await loaders.overview()).asOf,
      ),
      summaries: t.field({
        type: [summary],
        ...always('One row per type with outstanding or dead work, ordered by type. Exact, never cached or estimated.'),
        resolve: async (loaders, _, context) =>
          visitOf(context).checkList('summaries', (await loaders.overview()).summaries),
      }),
      totals: t.field({
        type: totals,
        ...always('The same figures over all types.'),
        resolve: async (loaders) => (await loaders.overview()).totals,
      }),
      jobs: t.field({
        type: [jobs.any],
        nullable: { list: false, items: true },
        description:
          "Jobs in any state, in the order asked. Null for an id that is unknown, malformed, pruned or another workspace's.",
        args: {
          jobIds: t.arg.stringList({
            required: { list: true, items: true },
            description: 'Up to 500 values of `jobId`.',
          }),
        },
        resolve: (loaders, args, context) => {
          const ids = parseArguments('jobs', ARGUMENTS.jobs, args).jobIds.map(cleanJobId);
          visitOf(context).spend(ids.length);
          return Promise.all(ids.map((id) => (id === null ? null : loaders.jobs().load(id))));
        },
      }),
      failureGroups: t.field({
        type: [neighbours.failureGroup],
        ...always('Dead jobs grouped by cause, largest group first.'),
        args: {
          first: t.arg.int({ required: true, defaultValue: 20, description: 'How many groups, up to 500.' }),
          type: t.arg.string(optional('Only groups of this job type.')),
        },
        resolve: (loaders, args, context) => {
          const { first, type = null } = parseArguments('failureGroups', ARGUMENTS.failureGroups, args);
          visitOf(context).spend(first);
          return largestGroups(loaders.scope, type, first);
        },
      }),
      workers: t.field({
        type: [neighbours.worker],
        ...always("Live workers that can take this workspace's jobs, ordered by agent."),
        resolve: async (loaders, _, context) => visitOf(context).checkList('workers', await loaders.workers()),
      }),
      agents: t.stringList({
        ...always('The agents of those workers and of queued jobs, offline ones included, in order.'),
        resolve: async (loaders, _, context) => visitOf(context).checkList('agents', await loaders.agents()),
      }),
      activity: t.field({
        type: [activity],
        ...always(ACTIVITY_DESCRIPTION),
        args: { type: t.arg.string(optional('Only this job type.')) },
        resolve: async (loaders, args) => {
          const { type = null } = parseArguments('activity', ARGUMENTS.activity, args);
          return (await loaders.activity())(type);
        },
      }),
    }),
  });

  builder.queryField('workQueue', (t) =>
    t.field({
      type: workQueue,
      ...maybe(
        "The viewer's workspace, or another one that the viewer may read. Null, with a FORBIDDEN or UNAUTHENTICATED error, otherwise.",
      ),
      args: { workspaceId: t.arg.string(optional("The viewer's own unless given.")) },
      resolve: (_, { workspaceId }, context) => visitOf(context).enter(workspaceId),
    }),
  );

  return workQueue;
}
