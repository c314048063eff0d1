import * as v from 'valibot';
import { cleanJobId } from '../model/job-id.js';
import { type JobPriority, PRIORITIES } from '../model/priority.js';
import type { Schema } from './input.js';

const NOT_A_PRIORITY = `must be one of ${PRIORITIES.join(', ')}`;

export const priority: Schema<JobPriority> = v.pipe(
  v.string(NOT_A_PRIORITY),
  v.trim(),
  v.toUpperCase(),
  v.picklist(PRIORITIES, NOT_A_PRIORITY),
);

export const jobId: Schema<string> = v.pipe(
  v.custom<string>(
    (value) => typeof value === 'string' && cleanJobId(value) !== null,
    'must be a job id, a string such as "42"',
  ),
  v.transform((value) => cleanJobId(value) as string),
);
