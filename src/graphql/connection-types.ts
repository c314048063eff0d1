import type { InputFieldMap } from '@pothos/core';
import type { ListedJob } from '../read/listed-job.js';
import { always, optional } from './fields.js';
import type { Types } from './host.js';
import type { Kit, Ref } from './kit.js';
import { DEFAULT_PAGE_SIZE, type JobList, type Page } from './paging.js';

type Edge = { page: Page; job: ListedJob };

export function pageArgumentRefs(arg: PothosSchemaTypes.RootFieldBuilder<Types, never>['arg']): InputFieldMap {
  return {
    first: arg.int(optional(`How many jobs from the start, up to 500. ${DEFAULT_PAGE_SIZE} when no size is given.`)),
    after: arg.string(optional('Only jobs after this cursor.')),
    last: arg.int(optional('How many jobs from the end, up to 500.')),
    before: arg.string(optional('Only jobs before this cursor.')),
  };
}

/** The Relay plugin's helpers follow the host's defaults for nullability and naming, so these are plain types. */
export function addConnectionType<List extends JobList>(
  { builder }: Kit,
  node: Ref<ListedJob>,
  what: string,
): Ref<Page<List>> {
  const edge = builder.objectRef<Edge>(`${node.name}Edge`).implement({
    description: `One of the ${what}, with its place in the list.`,
    fields: (t) => ({
      cursor: t.string({
        ...always('Pass it as `after` or `before`.'),
        resolve: ({ page, job }) => page.cursorOf(job),
      }),
      node: t.expose('job', { type: node, ...always('The job.') }),
    }),
  });

  return builder.objectRef<Page<List>>(`${node.name}Connection`).implement({
    description: `A page of ${what}.`,
    fields: (t) => ({
      edges: t.field({
        type: [edge],
        ...always('The jobs of this page, each with its cursor.'),
        resolve: async (page) => (await page.listing()).map((job) => ({ page, job })),
      }),
      nodes: t.field({ type: [node], ...always('The jobs of this page.'), resolve: (page) => page.listing() }),
      pageInfo: t.field({
        type: builder.pageInfoRef(),
        ...always('Where this page is in the list.'),
        resolve: (page) => page.info(),
      }),
      totalCount: t.int({
        ...always('How many jobs match, on all pages. Exact.'),
        resolve: (page) => page.totalCount(),
      }),
    }),
  });
}
