import type { GraphQLResolveInfo } from 'graphql';
import * as v from 'valibot';
import { mostUrgentFirst, urgencyOf } from '../../model/health.js';
import { cleanJobId } from '../../model/job-id.js';
import { LIMITS } from '../../model/limits.js';
import type { Summary } from '../../read/summaries.js';
import { list, name, object } from '../../validation/input.js';
import { parseArguments } from '../errors.js';
import type { WorkspaceLoaders } from '../loaders.js';
import { ID_DESCRIPTION } from '../relay/node-id.js';
import { pageSize } from '../relay/paging.js';
import { nonNull, nullable, optional } from './fields.js';
import { ACTIVITY_DESCRIPTION } from './queue-activity.js';
import { overviewFor } from './queue-summary.js';
import type { SchemaContext } from './schema-context.js';

const ARGUMENTS = {
  jobs: object({ jobIds: list(v.string(), LIMITS.idsPerLookup) }),
  workQueues: object({ first: pageSize }),
  activity: object({ type: v.optional(name) }),
};

async function mostUrgentSummary(loaders: WorkspaceLoaders, info: GraphQLResolveInfo): Promise<Summary | null> {
  const [{ summaries }, { healthOf }, holdsOf] = await Promise.all([
    overviewFor(loaders, info),
    loaders.verdicts(),
    loaders.holds(),
  ]);
  const ranked = summaries.map((summary) => {
    // A cause changes only the reason, so none is looked up here.
    const details = { ...holdsOf(summary.type), commonestCause: null };
    return {
      summary,
      urgency: urgencyOf(healthOf(summary.type, details).status),
      waited: summary.oldestWaitingSeconds ?? -1,
    };
  });
  return ranked.sort(mostUrgentFirst)[0]?.summary ?? null;
}

export function addWorkQueueType({ builder, host, refs, requestOf, time }: SchemaContext): void {
  builder.node(refs.workQueue, {
    description: 'What runs in the background for one workspace, and what was given up on.',
    brandLoadedObjects: true,
    id: { description: ID_DESCRIPTION, resolve: ({ workspaceId }) => workspaceId },
    loadWithoutCache: async (workspaceId: string, context: object) =>
      (await requestOf(context).mayRead(workspaceId)) ? requestOf(context).within(workspaceId) : null,
    fields: (t) => ({
      workspaceId: t.exposeString('workspaceId', nonNull("The platform's own id of the workspace.")),
      viewerMayReadAll: t.boolean({
        ...nonNull('Whether the viewer may read every workspace, and so `Query.workQueues`.'),
        resolve: (_, __, context) => requestOf(context).mayReadAll(),
      }),
      asOf: time(
        t,
        "The database's clock when the counts were read.",
        async (loaders) => (await loaders.overview()).totals.asOf,
      ),
      summaries: t.field({
        type: [refs.queueSummary],
        ...nonNull(
          'One row per type with outstanding or dead work, ordered by type. Exact, never cached or estimated.',
        ),
        resolve: async (loaders, _, context, info) =>
          requestOf(context).checkList('summaries', (await overviewFor(loaders, info)).summaries),
      }),
      mostUrgent: t.field({
        type: refs.queueSummary,
        ...nullable(
          'The summary with the worst verdict, in the order of `workQueues`, and then the longest wait. Null when there is none.',
        ),
        resolve: (loaders, _, __, info) => mostUrgentSummary(loaders, info),
      }),
      totals: t.field({
        type: refs.queueTotals,
        ...nonNull('The same figures over all types.'),
        resolve: async (loaders, _, __, info) => (await overviewFor(loaders, info)).totals,
      }),
      jobs: t.field({
        type: [refs.queueJob],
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
          requestOf(context).chargeRows(ids.length);
          return Promise.all(ids.map((id) => (id === null ? null : loaders.jobs().load(id))));
        },
      }),
      workers: t.field({
        type: [refs.queueWorker],
        ...nonNull("Live workers that can take this workspace's jobs, ordered by agent."),
        resolve: async (loaders, _, context) => requestOf(context).checkList('workers', await loaders.workers()),
      }),
      agents: t.stringList({
        ...nonNull('The agents of those workers and of queued jobs, offline ones included, in order.'),
        resolve: async (loaders, _, context) => requestOf(context).checkList('agents', await loaders.agents()),
      }),
      activity: t.field({
        type: [refs.queueActivity],
        ...nonNull(ACTIVITY_DESCRIPTION),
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
      type: refs.workQueue,
      ...nullable(
        "The viewer's workspace, or another one that the viewer may read. Null, with a FORBIDDEN or UNAUTHENTICATED error, otherwise.",
      ),
      ...host.fieldOptions?.workQueue,
      args: { workspaceId: t.arg.string(optional("The viewer's own unless given.")) },
      resolve: (_, { workspaceId }, context) => requestOf(context).enter(workspaceId),
    }),
  );

  builder.queryField('workQueues', (t) =>
    t.field({
      type: [refs.workQueue],
      nullable: { list: true, items: false },
      description:
        "The workspaces that have outstanding or dead work, by their worst verdict (NO_WORKERS, FAILING, FALLING_BEHIND, NEEDS_ATTENTION, CATCHING_UP, PAUSED, HEALTHY), then longest waiting. Null, with FORBIDDEN, unless the viewer's `mayReadAll` is true.",
      ...host.fieldOptions?.workQueues,
      args: { first: t.arg.int({ required: true, defaultValue: 50, description: 'How many workspaces, up to 500.' }) },
      resolve: (_, args, context) =>
        requestOf(context).enterMostUrgent(parseArguments('workQueues', ARGUMENTS.workQueues, args).first),
    }),
  );
}
