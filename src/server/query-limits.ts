import {
  type DocumentNode,
  type FieldNode,
  type FragmentDefinitionNode,
  GraphQLError,
  Kind,
  type OperationDefinitionNode,
  parse,
  type SelectionSetNode,
  type Source,
  valueFromASTUntyped,
} from 'graphql';
import type { Plugin } from 'graphql-yoga';
import { DEFAULT_PAGE_SIZE } from '../graphql/paging.js';
import { LIMITS } from '../model/limits.js';

type Variables = Record<string, unknown>;

/** How many rows a field stands for when no argument says. The lists without a size are taken at a usual one. */
const ROWS = new Map(
  Object.entries({
    deadJobs: DEFAULT_PAGE_SIZE,
    queuedJobs: DEFAULT_PAGE_SIZE,
    processingJobs: DEFAULT_PAGE_SIZE,
    failureGroups: 20,
    incidents: 10,
    summaries: 10,
    workers: 10,
    activity: 60,
  }),
);
/** Fields of a connection that are resolved once, however large its page. */
const ONCE_PER_PAGE = ['totalCount', 'pageInfo', 'allJobIds'];

/** Refuses a request as a whole, before any of it runs. */
export function requestError(message: string): GraphQLError {
  return new GraphQLError(message, { extensions: { code: 'BAD_USER_INPUT', http: { spec: true, status: 400 } } });
}

function refuse(what: string, limit: number): never {
  throw requestError(`The query exceeds the ${what} limit of ${limit}.`);
}

function rowsOf(field: FieldNode, variables: Variables): number {
  const sizes = (field.arguments ?? [])
    .filter(({ name }) => ['first', 'last', 'ids', 'jobIds'].includes(name.value))
    .map(({ value }) => valueFromASTUntyped(value, variables))
    .filter((value) => value !== null && value !== undefined)
    .map((value) => (Array.isArray(value) ? value.length : typeof value === 'number' ? value : 1));
  // A size past its own limit is left for its field to refuse, which names the argument.
  const size = sizes.length > 0 ? Math.max(1, ...sizes) : (ROWS.get(field.name.value) ?? 1);
  return size > LIMITS.pageSize ? 1 : size;
}

/**
 * Walks the selections with fragments spread out, and stops at the first limit that is passed, so it
 * takes bounded time even on fragments that are circular or double at each level. Gives the cost:
 * how many values the reply can hold.
 */
function measure(document: DocumentNode, roots: SelectionSetNode[], variables: Variables): number {
  const fragments = new Map<string, FragmentDefinitionNode>();
  for (const each of document.definitions) {
    if (each.kind === Kind.FRAGMENT_DEFINITION) fragments.set(each.name.value, each);
  }
  const spreading = new Set<FragmentDefinitionNode>();
  let selections = 0;
  let aliases = 0;

  function walk({ selections: nodes }: SelectionSetNode, depth: number, parents: number, rows: number): number {
    let cost = 0;
    for (const node of nodes) {
      if (++selections > LIMITS.queryFields) refuse('field', LIMITS.queryFields);
      if (node.kind === Kind.FIELD) {
        if (depth > LIMITS.queryDepth) refuse('depth', LIMITS.queryDepth);
        if (node.alias && ++aliases > LIMITS.queryAliases) refuse('alias', LIMITS.queryAliases);
        const times = ONCE_PER_PAGE.includes(node.name.value) ? parents : parents * rows;
        cost += times + (node.selectionSet ? walk(node.selectionSet, depth + 1, times, rowsOf(node, variables)) : 0);
      } else if (node.kind === Kind.INLINE_FRAGMENT) {
        cost += walk(node.selectionSet, depth, parents, rows);
      } else {
        // Validation names a fragment that is unknown or circular.
        const fragment = fragments.get(node.name.value);
        if (!fragment || spreading.has(fragment)) continue;
        spreading.add(fragment);
        cost += walk(fragment.selectionSet, depth, parents, rows);
        spreading.delete(fragment);
      }
    }
    return cost;
  }

  return roots.reduce((cost, root) => cost + walk(root, 1, 1, 1), 0);
}

/** Checks the shape before validation, whose time grows with the square of a query's size. */
function parseWithinLimits(source: string | Source): DocumentNode {
  try {
    const document = parse(source, { maxTokens: LIMITS.queryTokens });
    const operations = document.definitions.filter((each) => each.kind === Kind.OPERATION_DEFINITION);
    measure(
      document,
      operations.map(({ selectionSet }) => selectionSet),
      {},
    );
    // Fragments that no operation uses are validated too.
    const fragments = document.definitions.filter((each) => each.kind === Kind.FRAGMENT_DEFINITION);
    measure(
      { ...document, definitions: [] },
      fragments.map(({ selectionSet }) => selectionSet),
      {},
    );
    return document;
  } catch (error) {
    // The parser recurses once for each level of nesting.
    if (error instanceof RangeError) refuse('depth', LIMITS.queryDepth);
    if (error instanceof GraphQLError && error.message.includes(' tokens. Parsing aborted'))
      refuse('token', LIMITS.queryTokens);
    throw error;
  }
}

export function checkCost(document: DocumentNode, operation: OperationDefinitionNode, variables: Variables): void {
  if (measure(document, [operation.selectionSet], variables) > LIMITS.queryCost) refuse('cost', LIMITS.queryCost);
}

export const shapeLimits: Plugin = {
  onParse: ({ setParseFn }) => setParseFn(parseWithinLimits),
};
