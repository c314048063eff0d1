import * as v from 'valibot';
import { LIMITS } from '../model/limits.js';
import type { JobPriority } from '../model/priority.js';
import { boolean, list, name, object, type Schema, text } from './input.js';
import { priority } from './job-values.js';

export interface JobFilter {
  types?: readonly string[];
  incidentId?: string;
  workflowId?: string;
  /** Plain text, any letter case, found in the type, description or last error. */
  search?: string;
}

export interface ProcessingJobFilter extends JobFilter {
  priorities?: readonly JobPriority[];
  agent?: string;
}

/** Conditions combine with AND, and an empty list matches nothing. */
export interface QueuedJobFilter extends ProcessingJobFilter {
  awaitingRetry?: boolean;
  /** The jobs that await a retry after this cause. */
  signature?: string;
  /** Plain text, any letter case, found in the pattern of the job's cause. */
  pattern?: string;
}

export interface DeadJobFilter extends JobFilter {
  signature?: string;
  /** Plain text, any letter case, found in the pattern of the job's cause. */
  pattern?: string;
  retried?: boolean;
}

export interface FinishedJobFilter extends JobFilter {
  outcome?: 'COMPLETED' | 'CANCELLED';
}

/** The conditions of every list. */
export type AnyFilter = QueuedJobFilter & DeadJobFilter & FinishedJobFilter;

const searchText = v.pipe(text(LIMITS.searchLength), v.trim());

// An undefined value is refused: it is usually a variable that was meant to narrow the filter.
const common = {
  types: v.exactOptional(list(name, LIMITS.filterValues)),
  incidentId: v.exactOptional(name),
  workflowId: v.exactOptional(name),
  search: v.exactOptional(searchText),
};

const outstanding = {
  ...common,
  priorities: v.exactOptional(list(priority, LIMITS.filterValues)),
  agent: v.exactOptional(name),
};

const cause = {
  signature: v.exactOptional(name),
  pattern: v.exactOptional(v.pipe(searchText, v.nonEmpty('must not be blank'))),
};

function filter<Filter extends JobFilter>(schema: Schema<Filter>): Schema<Filter> {
  return v.pipe(
    schema,
    // A blank search is found in everything, so it is no condition.
    v.transform(({ search, ...rest }) => (search ? { ...rest, search } : rest) as Filter),
  );
}

export const processingJobFilter: Schema<ProcessingJobFilter> = filter(object(outstanding));

export const queuedJobFilter: Schema<QueuedJobFilter> = filter(
  object({ ...outstanding, ...cause, awaitingRetry: v.exactOptional(boolean) }),
);

export const deadJobFilter: Schema<DeadJobFilter> = filter(
  object({ ...common, ...cause, retried: v.exactOptional(boolean) }),
);

export const jobFilter: Schema<JobFilter> = filter(object(common));

export const finishedJobFilter: Schema<FinishedJobFilter> = filter(
  object({
    ...common,
    outcome: v.exactOptional(v.picklist(['COMPLETED', 'CANCELLED'], 'must be COMPLETED or CANCELLED')),
  }),
);

/** Whether it looks for text, and so may read every job that its other conditions leave. */
export function isSearch(filter: AnyFilter): boolean {
  return filter.search !== undefined || filter.pattern !== undefined;
}
