import * as v from 'valibot';
import type { AnyPayloads, JobType } from '../model/job.js';
import { LIMITS } from '../model/limits.js';
import type { JobPriority } from '../model/priority.js';
import { cronExpression, timeZone } from './cron.js';
import { date, duration, integer, list, name, object, type Schema, text } from './input.js';
import { priority } from './job-values.js';
import { payloadJson } from './payload.js';

/** A payload may be left out only where its declared type allows that. It then arrives as null. */
type WithPayload<Payloads> = {
  [Type in JobType<Payloads>]: { type: Type } & (null extends Payloads[Type]
    ? { payload?: Payloads[Type] }
    : undefined extends Payloads[Type]
      ? { payload?: Payloads[Type] }
      : { payload: Payloads[Type] });
}[JobType<Payloads>];

interface WorkSettings {
  workspaceId: string;
  /** Shown in lists and found by search, so keep secrets in the payload. */
  description?: string | null | undefined;
  incidentId?: string | null | undefined;
  workflowId?: string | null | undefined;
  /** Only workers that go by this name take it. */
  agent?: string | null | undefined;
  priority?: JobPriority | undefined;
  maxAttempts?: number | undefined;
}

interface JobSettings extends WorkSettings {
  /** A time in the past means now. */
  runAt?: Date | undefined;
  /** While a job of this workspace and type with this key is queued or processing, no other is added. */
  uniqueKey?: string | null | undefined;
}

interface ScheduleSettings extends WorkSettings {
  /** Names the schedule within its workspace. */
  key: string;
}

/** Either an interval, or a cron expression with its time zone, which is UTC unless set. */
type Timing =
  | { everyMs: number; cron?: undefined; timeZone?: undefined }
  | { cron: string; timeZone?: string | undefined; everyMs?: undefined };

export type NewJob<Payloads = AnyPayloads> = JobSettings & WithPayload<Payloads>;
export type NewSchedule<Payloads = AnyPayloads> = ScheduleSettings & Timing & WithPayload<Payloads>;

/** Checked work, with its payload as JSON text. */
type CheckedWork = WorkSettings & { type: string; payload: string };
export type CheckedJob = CheckedWork & JobSettings;
export type CheckedSchedule = CheckedWork & ScheduleSettings & { [Key in keyof Timing]?: Timing[Key] };

const work = {
  workspaceId: name,
  type: name,
  payload: v.optional(payloadJson, null),
  description: v.nullish(text(LIMITS.descriptionLength)),
  incidentId: v.nullish(name),
  workflowId: v.nullish(name),
  agent: v.nullish(name),
  priority: v.optional(priority),
  maxAttempts: v.optional(integer(1, LIMITS.attempts)),
};

export const newJob: Schema<CheckedJob> = object({ ...work, runAt: v.optional(date), uniqueKey: v.nullish(name) });

export const newSchedule: Schema<CheckedSchedule> = v.pipe(
  object({
    ...work,
    key: name,
    everyMs: v.optional(duration(1)),
    cron: v.optional(cronExpression),
    timeZone: v.optional(timeZone),
  }),
  v.check(
    ({ everyMs, cron }) => (everyMs === undefined) !== (cron === undefined),
    'must have exactly one of "everyMs" and "cron"',
  ),
  v.check(
    (given) => given.timeZone === undefined || given.cron !== undefined,
    'has a "timeZone", which only goes with "cron"',
  ),
);

/** Adds up the text as each job is checked, so that an oversized batch is refused before all of it is serialized. */
export function newJobs(): Schema<CheckedJob[]> {
  let length = 0;
  const fits = ({ payload, description }: CheckedJob): boolean => {
    length += payload.length + (description?.length ?? 0);
    return length <= LIMITS.batchLength;
  };
  const message = `takes the batch past the limit of ${LIMITS.batchLength} characters of payloads and descriptions`;
  return list(v.pipe(newJob, v.check(fits, message)), LIMITS.batchJobs);
}
