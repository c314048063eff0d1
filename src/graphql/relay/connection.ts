import type { InputFieldMap } from '@pothos/core';
import type { ListedJob } from '../../read/listed-job.js';
import type { Types } from '../host.js';
import { nonNull, optional } from '../schema/fields.js';
import type { Ref, SchemaContext } from '../schema/schema-context.js';
import { DEFAULT_PAGE_SIZE, type Page } from './paging.js';

export function pageArgumentRefs(arg: PothosSchemaTypes.RootFieldBuilder<Types, never>['arg']): InputFieldMap {
  return {
    first: arg.int(optional(`How many jobs from the start, up to 500. ${DEFAULT_PAGE_SIZE} when no size is given.`)),
    after: arg.string(optional('Only jobs after this cursor.')),
    last: arg.int(optional('How many jobs from the end, up to 500.')),
    before: arg.string(optional('Only jobs before this cursor.')),
  };
}

/** The Relay plugin's connection and edge for a type of job. Their nullability is stated, since the host's defaults may differ. */
export function addConnection<Job extends ListedJob>(
  { builder }: SchemaContext,
  node: Ref<Job>,
  what: string,
): Ref<Page<Job>> {
  const connection = builder.connectionObject(
    {
      type: node as Ref<object>,
      name: `${node.name}Connection`,
      description: `A page of ${what}.`,
      edgesNullable: { list: false, items: false },
      edgesField: { description: 'The jobs of this page, each with its cursor.' },
      nodeNullable: false,
      fields: (t) => ({
        nodes: t.field({
          type: [node],
          ...nonNull('The jobs of this page.'),
          resolve: (page) => pageOf<Job>(page).nodes(),
        }),
        totalCount: t.int({
          ...nonNull('How many jobs match, on all pages. Exact.'),
          resolve: (page) => pageOf(page).totalCount(),
        }),
      }),
    },
    { description: `One of the ${what}, with its place in the list.`, nodeField: { description: 'The job.' } },
  );
  return connection as unknown as Ref<Page<Job>>;
}

/** The plugin types a connection by its `edges` and `pageInfo` alone. Ours are always a Page. */
function pageOf<Job extends ListedJob>(connection: object): Page<Job> {
  return connection as Page<Job>;
}
