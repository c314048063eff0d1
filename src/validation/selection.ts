import * as v from 'valibot';
import { LIMITS } from '../model/limits.js';
import type { JobPriority } from '../model/priority.js';
import { type QueuedJobFilter, queuedJobFilter } from './filters.js';
import { list, name, object, type Schema } from './input.js';
import { jobId, priority } from './job-values.js';

/** The queued jobs that a bulk action is for: exactly one of `jobIds`, `filter` and `all: true`. */
export type JobSelection = { workspaceId: string } & (
  | { jobIds: readonly string[]; filter?: never; all?: never }
  | { filter: QueuedJobFilter; jobIds?: never; all?: never }
  | { all: true; jobIds?: never; filter?: never }
);

export interface Selection {
  workspaceId: string;
  jobIds?: string[];
  filter?: QueuedJobFilter;
  all?: true;
  /** The caller's name for a cancel. Only `cancel` and `resume` take it. */
  cancelId?: string | undefined;
}

export interface SelectionWithPriority extends Selection {
  to?: JobPriority | undefined;
}

export const jobIds: Schema<string[]> = list(jobId, LIMITS.selectedIds);

const entries = {
  workspaceId: name,
  jobIds: v.exactOptional(jobIds),
  filter: v.exactOptional(
    v.pipe(
      queuedJobFilter,
      v.check(
        (filter) => Object.keys(filter).length > 0,
        'has no condition; to act on every queued job, pass all: true',
      ),
    ),
  ),
  all: v.exactOptional(v.literal(true, 'must be true')),
};

function exactlyOne<Output extends Selection>(schema: Schema<Output>): Schema<Output> {
  return v.pipe(
    schema,
    v.check(
      ({ jobIds, filter, all }: Output) => [jobIds, filter, all].filter(Boolean).length === 1,
      'must have exactly one of "jobIds", "filter" and "all"',
    ),
  );
}

export const cancelSelection: Schema<Selection> = exactlyOne(object({ ...entries, cancelId: v.optional(name) }));

export const resumeSelection: Schema<Selection> = v.pipe(
  cancelSelection,
  v.check(
    ({ jobIds, cancelId }) => cancelId === undefined || jobIds !== undefined,
    'must have "jobIds" beside "cancelId", since cancelled jobs are queued again by id only',
  ),
);

export const selectionWithPriority: Schema<SelectionWithPriority> = exactlyOne(
  object({ ...entries, to: v.optional(priority) }),
);
