import * as v from 'valibot';
import type { JobState } from '../model/job.js';
import {
  type AnyFilter,
  type DeadJobFilter,
  deadJobFilter,
  type JobFilter,
  jobFilter,
  type ProcessingJobFilter,
  processingJobFilter,
  type QueuedJobFilter,
  queuedJobFilter,
} from './filters.js';
import { name, object, parse, type Schema } from './input.js';

/** A workspace's jobs in one state, with the filter of that state's list. */
export type JobListing = { workspaceId: string } & (
  | { state: 'queued'; filter?: QueuedJobFilter | undefined }
  | { state: 'processing'; filter?: ProcessingJobFilter | undefined }
  | { state: 'dead'; filter?: DeadJobFilter | undefined }
  | { state: 'completed' | 'cancelled'; filter?: JobFilter | undefined }
);

export interface CheckedListing {
  workspaceId: string;
  state: JobState;
  filter: AnyFilter;
}

const FILTERS: Record<JobState, Schema<AnyFilter>> = {
  queued: queuedJobFilter,
  processing: processingJobFilter,
  dead: deadJobFilter,
  completed: jobFilter,
  cancelled: jobFilter,
};

const STATES = Object.keys(FILTERS) as JobState[];
const NOT_A_STATE = `must be one of ${STATES.join(', ')}`;

const listing = object({
  workspaceId: name,
  state: v.pipe(v.string(NOT_A_STATE), v.trim(), v.toLowerCase(), v.picklist(STATES, NOT_A_STATE)),
  filter: v.optional(v.unknown(), {}),
});

export function parseListing(caller: string, given: unknown): CheckedListing {
  const { workspaceId, state, filter } = parse(caller, listing, given);
  return { workspaceId, state, ...parse(caller, object({ filter: FILTERS[state] }), { filter }) };
}
