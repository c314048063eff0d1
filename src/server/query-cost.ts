import {
  type FieldNode,
  type FragmentDefinitionNode,
  Kind,
  type OperationDefinitionNode,
  type SelectionSetNode,
  valueFromASTUntyped,
} from 'graphql';
import * as v from 'valibot';
import { parseArguments } from '../graphql/errors.js';
import { DEFAULT_PAGE_SIZE, pageSize } from '../graphql/relay/paging.js';
import { errorLength } from '../graphql/schema/error-field.js';
import { LIMITS, ROW_WEIGHTS } from '../model/limits.js';
import { requestError } from './request-errors.js';

/** What an operation can take, worked out from its text and variables. */
export interface Cost {
  /** How many values the reply can hold. */
  values: number;
  /** How many rows it can read. */
  rows: number;
  /** How many fields its compiled code would have. */
  compiledFields: number;
}

export interface FieldCost {
  /** How many items it stands for when no argument says. */
  size?: number;
  /** How many rows each item is. */
  rows?: number;
  /** How many types an item may be of. The compiler writes its selections out for each. */
  types?: number;
  /** For the fields of a connection that do not repeat for each job of its page. */
  isOncePerPage?: boolean;
}

/** A list that no argument sizes is taken to be this long, until its real length is known. */
const USUAL_LENGTH = 10;
const SHORT_LENGTH = 3;

const JOB_LIST: FieldCost = { size: DEFAULT_PAGE_SIZE, rows: 1 };
const ANY_JOB: FieldCost = { rows: 1, types: 4 };
const ANY_NODE: FieldCost = { rows: 1, types: 6 };
const ONCE_PER_PAGE: FieldCost = { isOncePerPage: true };

/** By field name. Any other field is one value. */
export const FIELDS: ReadonlyMap<string, FieldCost> = new Map<string, FieldCost>(
  Object.entries({
    deadJobs: JOB_LIST,
    queuedJobs: JOB_LIST,
    processingJobs: JOB_LIST,
    finishedJobs: JOB_LIST,
    workQueues: { size: 50, rows: 1 },
    retryingGroups: { size: 20, rows: 1 },
    history: { size: SHORT_LENGTH, rows: 1 },
    related: { size: SHORT_LENGTH, rows: ROW_WEIGHTS.relatedGroup },
    jobs: ANY_JOB,
    job: ANY_JOB,
    failureGroups: { size: 20, rows: 1 },
    incidents: { size: 10, rows: ROW_WEIGHTS.incident },
    activity: { size: 60 },
    totalCount: ONCE_PER_PAGE,
    pageInfo: ONCE_PER_PAGE,
    allJobIds: { isOncePerPage: true, rows: ROW_WEIGHTS.allJobIds },
    summaries: { size: USUAL_LENGTH },
    agents: { size: USUAL_LENGTH },
    workers: { size: USUAL_LENGTH },
    pauses: { size: USUAL_LENGTH },
    schedules: { size: USUAL_LENGTH, rows: 1 },
    // The lists of introspection
    types: { size: 60 },
    fields: { size: 10 },
    args: { size: 2 },
    inputFields: { size: 2 },
    enumValues: { size: 2 },
    possibleTypes: { size: 2 },
    interfaces: { size: 2 },
    directives: { size: 5 },
  }),
);

/** An alias is the only way to have one value of a row made many times over. */
const ALIAS_COST = 25;

const ROW_ARGUMENTS = v.looseObject({
  first: v.optional(pageSize),
  last: v.optional(pageSize),
  maxLength: v.optional(errorLength),
});
const SIZE_ARGUMENTS = ['first', 'last', 'ids', 'jobIds'];

export interface CostInput {
  operation: OperationDefinitionNode;
  fragments: Map<string, FragmentDefinitionNode>;
  variables: Record<string, unknown>;
  /** The real lengths of lists that have no size argument, by field name. */
  lengths?: Map<string, number>;
}

function sizeAskedOf(field: FieldNode, variables: CostInput['variables']): number | undefined {
  if (!field.arguments?.length) return undefined;
  const sizes = field.arguments
    .filter(({ name }) => SIZE_ARGUMENTS.includes(name.value))
    .map(({ value }) => valueFromASTUntyped(value, variables))
    .filter((value) => value !== null && value !== undefined)
    .map((value) => (Array.isArray(value) ? value.length : typeof value === 'number' ? value : 1));
  if (sizes.length === 0) return undefined;
  const size = Math.max(1, ...sizes);
  // A size past its own limit is left for its field to refuse, which names the argument.
  return size > LIMITS.pageSize ? 1 : size;
}

/** Refuses a wrong size for the whole request, where its field would refuse it again in each of many rows. */
function checkArgumentsOnce(field: FieldNode, variables: CostInput['variables']): void {
  const given = (field.arguments ?? []).map(({ name, value }) => [name.value, valueFromASTUntyped(value, variables)]);
  parseArguments(field.name.value, ROW_ARGUMENTS, Object.fromEntries(given));
}

/** Where a selection stands: under how many parents, each with how many items, and in how many compiled copies. */
interface Position {
  isRoot: boolean;
  parents: number;
  items: number;
  copies: number;
}

/** Measures a valid operation, and refuses one that is past the limit. */
export function checkCost({ operation, fragments, variables, lengths }: CostInput): Cost {
  const cost: Cost = { values: 0, rows: 0, compiledFields: 0 };

  function addField(field: FieldNode, { isRoot, parents, items, copies }: Position): void {
    const name = field.name.value;
    const known = isRoot && name.startsWith('node') ? ANY_NODE : FIELDS.get(name);
    const times = known?.isOncePerPage ? parents : parents * items;
    const size = sizeAskedOf(field, variables) ?? lengths?.get(name) ?? known?.size ?? 1;
    if (times > DEFAULT_PAGE_SIZE && field.arguments?.length) checkArgumentsOnce(field, variables);
    cost.values += times * (field.alias ? ALIAS_COST : 1);
    cost.rows += times * size * (known?.rows ?? 0);
    cost.compiledFields += copies;
    if (!field.selectionSet) return;
    walk(field.selectionSet, { isRoot: false, parents: times, items: size, copies: copies * (known?.types ?? 1) });
  }

  function walk({ selections }: SelectionSetNode, position: Position): void {
    for (const node of selections) {
      if (node.kind === Kind.FIELD) {
        addField(node, position);
      } else {
        const fragment = node.kind === Kind.INLINE_FRAGMENT ? node : fragments.get(node.name.value);
        if (fragment) walk(fragment.selectionSet, position);
      }
    }
  }

  walk(operation.selectionSet, { isRoot: true, parents: 1, items: 1, copies: 1 });
  if (cost.values > LIMITS.queryCost) {
    throw requestError(
      `The query exceeds the cost limit of ${LIMITS.queryCost}, which bounds the reply's size. Ask for smaller pages or fewer aliases.`,
    );
  }
  return cost;
}
