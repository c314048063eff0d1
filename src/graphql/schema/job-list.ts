import type { InputFieldBuilder, InputFieldMap } from '@pothos/core';
import { ROW_WEIGHTS } from '../../model/limits.js';
import type { ListedJob } from '../../read/listed-job.js';
import type { Scope } from '../../read/scope.js';
import type { Window } from '../../read/window.js';
import { isSearch } from '../../validation/filters.js';
import type { Schema } from '../../validation/input.js';
import { parseArguments } from '../errors.js';
import type { Types } from '../host.js';
import { pageArgumentRefs } from '../relay/connection.js';
import { type JobList, Page, pageArguments } from '../relay/paging.js';
import { nonNull, optional, optionalList } from './fields.js';
import type { Ref, SchemaContext } from './schema-context.js';

type Inputs = InputFieldBuilder<Types, 'InputObject'>;

interface ListDefinition<Job extends ListedJob, Filter> {
  field: string;
  description: string;
  connection: Ref<Page<Job>>;
  filterName: string;
  /** What its jobs are called in descriptions. */
  what: string;
  filter: Schema<Filter>;
  /** Those beyond the ones that every list has. */
  filterFields: (t: Inputs) => InputFieldMap;
  read: (scope: Scope, filter: Filter, window: Window) => Promise<Job[]>;
  count: (scope: Scope, filter: Filter) => Promise<number>;
}

export function prioritiesField({ refs }: SchemaContext, t: Inputs): InputFieldMap {
  return { priorities: t.field({ type: [refs.jobPriority], ...optionalList('Jobs of any of these priorities.') }) };
}

export function patternField(t: Inputs): InputFieldMap {
  return {
    pattern: t.string(optional("Plain text, any letter case, found in the `pattern` of the job's failure group.")),
  };
}

function weightOf(filter: object): number {
  if (isSearch(filter)) return ROW_WEIGHTS.search;
  return Object.keys(filter).length > 0 ? ROW_WEIGHTS.filter : 0;
}

/** Adds a filtered list of jobs to WorkQueue, with its filter's input type. */
export function addJobList<Job extends ListedJob, Filter extends object>(
  { builder, refs, requestOf }: SchemaContext,
  definition: ListDefinition<Job, Filter>,
): void {
  const { field, what } = definition;
  const filterType = builder.inputType(definition.filterName, {
    description: `Narrows the ${what}. Conditions combine with AND, and an empty list matches nothing.`,
    fields: (t) => ({
      types: t.stringList(optionalList('Jobs of any of these types.')),
      incidentId: t.string(optional("The platform's own incident id, as given to `enqueue`.")),
      workflowId: t.string(optional('Jobs of this workflow.')),
      search: t.string(optional('Plain text, any letter case, found in the type, description or last error.')),
      ...definition.filterFields(t),
    }),
  });
  const argumentsSchema = pageArguments(definition.filter);

  builder.objectField(refs.workQueue, field, (t) =>
    t.field({
      type: definition.connection,
      ...nonNull(definition.description),
      args: {
        ...pageArgumentRefs(t.arg),
        filter: t.arg({ type: filterType, ...optional('Only the jobs that match.') }),
      },
      resolve: ({ scope }, args, context) => {
        const { filter, ...page } = parseArguments(field, argumentsSchema, args);
        requestOf(context).chargeRows(weightOf(filter));
        const list: JobList<Job> = {
          field,
          scope,
          filter,
          read: (window) => definition.read(scope, filter, window),
          count: () => definition.count(scope, filter),
        };
        return new Page(requestOf(context), list, page);
      },
    }),
  );
}
