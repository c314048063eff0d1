import type { InputFieldBuilder, InputFieldMap } from '@pothos/core';
import { deadJobFilter, processingJobFilter, queuedJobFilter } from '../model/filters.js';
import { object, type Schema } from '../model/input.js';
import { LIMITS, ROW_WEIGHTS } from '../model/limits.js';
import { countDeadJobs, deadJobsIn } from '../read/dead-jobs.js';
import type { ListedJob } from '../read/listed-job.js';
import { countProcessingJobs, processingJobsIn } from '../read/processing-jobs.js';
import { countQueuedJobs, queuedJobIds, queuedJobsIn } from '../read/queued-jobs.js';
import type { Scope } from '../read/scope.js';
import type { Window } from '../read/window.js';
import { addConnectionType, pageArgumentRefs } from './connection-types.js';
import { clientError, parseArguments } from './errors.js';
import { always, optional, optionalList } from './fields.js';
import type { Types } from './host.js';
import type { JobRefs, Kit, Ref } from './kit.js';
import { type JobList, Page, pageArguments } from './paging.js';

type Inputs = InputFieldBuilder<Types, 'InputObject'>;
type FilteredList<Filter> = JobList & { scope: Scope; filter: Filter };

interface ListDefinition<Filter> {
  field: string;
  description: string;
  node: Ref<ListedJob>;
  what: string;
  filter: Schema<Filter>;
  filterFields: (t: Inputs) => InputFieldMap;
  read: (scope: Scope, filter: Filter, window: Window) => Promise<ListedJob[]>;
  count: (scope: Scope, filter: Filter) => Promise<number>;
}

function weightOf(filter: object): number {
  if ('search' in filter) return ROW_WEIGHTS.search;
  return Object.keys(filter).length > 0 ? ROW_WEIGHTS.filter : 0;
}

function addList<Filter extends object>(
  kit: Kit,
  workQueue: Ref<{ workspaceId: string }>,
  list: ListDefinition<Filter>,
): Ref<Page<FilteredList<Filter>>> {
  const { builder, visitOf, loadersOf } = kit;
  const { field, node, what } = list;
  const connection = addConnectionType<FilteredList<Filter>>(kit, node, what);
  const filterType = builder.inputType(`${node.name}Filter`, {
    description: `Narrows the ${what}. Conditions combine with AND, and an empty list matches nothing.`,
    fields: (t) => ({
      types: t.stringList(optionalList('Jobs of any of these types.')),
      incidentId: t.string(optional("The platform's own incident id, as given to `enqueue`.")),
      workflowId: t.string(optional('Jobs of this workflow.')),
      search: t.string(optional('Plain text, any letter case, found in the type, description or last error.')),
      ...list.filterFields(t),
    }),
  });
  const schema = pageArguments(list.filter);

  builder.objectField(workQueue, field, (t) =>
    t.field({
      type: connection,
      ...always(list.description),
      args: {
        ...pageArgumentRefs(t.arg),
        filter: t.arg({ type: filterType, ...optional('Only the jobs that match.') }),
      },
      resolve: (parent, args, context) => {
        const { filter, ...page } = parseArguments(field, schema, args);
        const { scope, workspaceId } = loadersOf(parent, context);
        visitOf(context).spend(weightOf(filter));
        const read = (window: Window): Promise<ListedJob[]> => list.read(scope, filter, window);
        return new Page(
          visitOf(context),
          { field, workspaceId, scope, filter, read, count: () => list.count(scope, filter) },
          page,
        );
      },
    }),
  );
  return connection;
}

function addIncidentDeadJobs({ builder, host, visitOf }: Kit, connection: Ref<Page>): void {
  const schema = pageArguments(object({}));
  builder.objectField(host.incident.type, 'deadJobs', (t) =>
    t.field({
      type: connection,
      ...always("This incident's dead jobs, newest failure first."),
      args: pageArgumentRefs(t.arg),
      resolve: async (incident, args, context) => {
        const page = parseArguments('deadJobs', schema, args);
        const visit = visitOf(context);
        // The host's schema has its own ways to an incident, so this is a way in like any other.
        const loaders = await visit.enter(String(host.incident.workspaceOf(incident)));
        const incidentId = String(host.incident.idOf(incident));
        const list: JobList = {
          field: 'deadJobs',
          workspaceId: loaders.workspaceId,
          read: (window) => loaders.deadJobsOf(incidentId, window),
          count: () => loaders.deadJobCounts().load(incidentId),
        };
        return new Page(visit, list, page);
      },
    }),
  );
}

export function addListFields(kit: Kit, workQueue: Ref<{ workspaceId: string }>, jobs: JobRefs): void {
  const priorities = (t: Inputs): InputFieldMap => ({
    priorities: t.field({ type: [kit.priority], ...optionalList('Jobs in any of these tiers.') }),
  });

  const dead = addList(kit, workQueue, {
    field: 'deadJobs',
    description: 'The jobs that were given up on, newest failure first.',
    node: jobs.dead,
    what: 'dead jobs',
    filter: deadJobFilter,
    filterFields: (t) => ({
      signature: t.string(optional('Jobs of the failure group with this signature.')),
      retried: t.boolean(optional('Jobs that someone has, or nobody has, retried.')),
    }),
    read: deadJobsIn,
    count: countDeadJobs,
  });
  addIncidentDeadJobs(kit, dead as never);

  addList(kit, workQueue, {
    field: 'processingJobs',
    description: 'The jobs that workers have claimed, longest running first.',
    node: jobs.processing,
    what: 'processing jobs',
    filter: processingJobFilter,
    filterFields: (t) => ({ ...priorities(t), agent: t.string(optional('The agent that is running it.')) }),
    read: processingJobsIn,
    count: countProcessingJobs,
  });

  const queued = addList(kit, workQueue, {
    field: 'queuedJobs',
    description:
      'The backlog: highest priority first, then earliest `runAt`. A job whose priority changes moves, so restart paging after an action.',
    node: jobs.queued,
    what: 'queued jobs',
    filter: queuedJobFilter,
    filterFields: (t) => ({
      ...priorities(t),
      agent: t.string(optional('The agent that it is assigned to.')),
      awaitingRetry: t.boolean(optional('Jobs that have, or have not, failed before.')),
    }),
    read: queuedJobsIn,
    count: countQueuedJobs,
  });
  kit.builder.objectField(queued, 'allJobIds', (t) =>
    t.stringList({
      ...always(
        'Every matching job id, beyond this page too, for Select All. An error, never a shorter list, past 100,000.',
      ),
      resolve: async ({ list }, _, context) => {
        kit.visitOf(context).spend(ROW_WEIGHTS.allJobIds);
        const ids = await queuedJobIds(list.scope, list.filter, LIMITS.selectedIds);
        if (ids) return ids;
        throw clientError(
          'BAD_USER_INPUT',
          `allJobIds: more jobs match than the limit of ${LIMITS.selectedIds}. Narrow the filter.`,
        );
      },
    }),
  );
}
