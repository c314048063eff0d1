import { type SQL, sql } from 'drizzle-orm';
import type { DeadJobFilter, QueuedJobFilter } from '../model/filters.js';
import { RANK } from '../model/priority.js';
import { array } from './statement.js';

type AnyFilter = QueuedJobFilter & DeadJobFilter;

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

const CONDITIONS: { [Key in keyof AnyFilter]-?: (value: NonNullable<AnyFilter[Key]>) => SQL } = {
  types: (types) => sql`type = ANY(${array(types, 'text')})`,
  priorities: (priorities) =>
    sql`priority = ANY(${array(
      priorities.map((priority) => RANK[priority]),
      'int',
    )})`,
  incidentId: (id) => sql`incident_id = ${id}`,
  workflowId: (id) => sql`workflow_id = ${id}`,
  agent: (agent) => sql`agent = ${agent}`,
  signature: (signature) => sql`signature = ${signature}`,
  awaitingRetry: (isAwaiting) => sql`(failures > 0) = ${isAwaiting}::boolean`,
  retried: (isRetried) => sql`(retry_job_id IS NOT NULL) = ${isRetried}::boolean`,
  search: (search) => {
    const pattern = anyCase(search);
    return sql`(type ~ ${pattern} OR description COLLATE "C" ~ ${pattern} OR last_error COLLATE "C" ~ ${pattern})`;
  },
};

/** The filter as one test of a row. "IS TRUE" hides its parts from the planner: the caller has chosen the index. */
export function matches(filter: AnyFilter): SQL {
  const conditions = Object.entries(CONDITIONS).flatMap(([key, condition]) => {
    const value = filter[key as keyof AnyFilter];
    return value === undefined ? [] : [condition(value as never)];
  });
  return conditions.length === 0 ? sql`true` : sql`(${sql.join(conditions, sql` AND `)}) IS TRUE`;
}

export function isSearch(filter: AnyFilter): boolean {
  return filter.search !== undefined;
}

export function hasOnly<Filter extends object>(filter: Filter, ...keys: (keyof Filter)[]): boolean {
  return Object.keys(filter).every((key) => keys.includes(key as keyof Filter));
}
