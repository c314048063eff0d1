import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { RANK } from '../model/priority.js';
import type { AnyFilter } from '../validation/filters.js';
import { descriptionIn, type StateTable } from './job-fields.js';
import { deadJobs } from './schema/dead-jobs.js';
import { finishedJobs } from './schema/finished-jobs.js';
import type { Parameters, Values } from './statement.js';

/** The parameters of any statement that takes a workspace and a filter. It binds those that it uses. */
export const FILTER_TYPES = {
  workspaceId: 'text',
  types: 'text[]',
  ranks: 'smallint[]',
  incidentId: 'text',
  workflowId: 'text',
  agent: 'text',
  signature: 'text',
  search: 'text',
  pattern: 'text',
  isCancelled: 'boolean',
} as const;

export type FilterParameters = Parameters<typeof FILTER_TYPES>;

/** What a statement's text depends on: which conditions are set, and the value of those that are true or false. */
export type FilterShape = { [Key in keyof AnyFilter]?: boolean | undefined };

export function shapeOf(filter: AnyFilter): FilterShape {
  const entries = Object.entries(filter).map(([key, value]) => [key, typeof value === 'boolean' ? value : true]);
  return Object.fromEntries(entries);
}

/** Spells out each letter's cases, because ILIKE knows only ASCII in a database with the C locale. */
function anyCase(search: string): string {
  const escaped = (character: string): string => (/^[ -/:-@[-`{-~]$/.test(character) ? `\\${character}` : character);
  return Array.from(search, (character) => {
    const upper = character.toUpperCase();
    const forms = [character, upper, character.toLowerCase(), upper.toLowerCase(), ...(upper === 'Σ' ? ['ς'] : [])];
    const cases = new Set(forms.filter((form) => form.length === character.length));
    return cases.size > 1 ? `[${[...cases].join('')}]` : escaped(character);
  }).join('');
}

export function filterValues(workspaceId: string, filter: AnyFilter): Values<typeof FILTER_TYPES> {
  const { types, priorities, incidentId, workflowId, agent, signature, search, pattern, outcome } = filter;
  return {
    workspaceId,
    types: types && [...new Set(types)],
    ranks: priorities?.map((priority) => RANK[priority]),
    incidentId,
    workflowId,
    agent,
    signature,
    search: search && anyCase(search),
    pattern: pattern && anyCase(pattern),
    isCancelled: outcome === 'CANCELLED',
  };
}

/** The conditions that are set, as one test. "IS TRUE" hides its parts from the planner: the caller has chosen the index. */
function allOf(conditions: (SQL | false | undefined)[]): SQL {
  const set = conditions.filter((condition) => condition !== false && condition !== undefined);
  return set.length === 0 ? sql`true` : sql`(${sql.join(set, sql` AND `)}) IS TRUE`;
}

/** The part of a filter that the counts can answer. */
export function matchesTypeAndRank(
  row: Record<'type' | 'rank', SQLWrapper>,
  shape: FilterShape,
  given: FilterParameters,
): SQL {
  return allOf([
    shape.types && sql`${row.type} = ANY(${given.types})`,
    shape.priorities && sql`${row.rank} = ANY(${given.ranks})`,
  ]);
}

export function matches(job: StateTable, shape: FilterShape, given: FilterParameters): SQL {
  const isFoundIn = (text: SQLWrapper, wanted: SQL = given.search): SQL => sql`${text} COLLATE "C" ~ ${wanted}`;
  const isSo = (wanted: boolean | undefined, test: SQL): SQL | false =>
    wanted !== undefined && (wanted ? test : sql`NOT ${test}`);
  return allOf([
    matchesTypeAndRank(job, shape, given),
    shape.incidentId && sql`${job.incidentId} = ${given.incidentId}`,
    shape.workflowId && sql`${job.workflowId} = ${given.workflowId}`,
    // A running job goes by the agent that runs it.
    shape.agent && sql`${'token' in job ? job.workerAgent : job.agent} = ${given.agent}`,
    shape.signature && sql`${job.signature} = ${given.signature}`,
    shape.outcome && sql`${finishedJobs.isCancelled} = ${given.isCancelled}`,
    isSo(shape.awaitingRetry, sql`${job.failures} > 0`),
    isSo(shape.retried, sql`${deadJobs.retryJobId} IS NOT NULL`),
    shape.pattern && isFoundIn(job.pattern, given.pattern),
    shape.search && sql`(${isFoundIn(job.type)} OR ${isFoundIn(descriptionIn(job))} OR ${isFoundIn(job.lastError)})`,
  ]);
}

export function hasOnly(shape: FilterShape, ...keys: (keyof FilterShape)[]): boolean {
  return Object.keys(shape).every((key) => keys.some((each) => each === key));
}
