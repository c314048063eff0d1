import * as v from 'valibot';
import type { AnyPayloads, JobType } from '../model/job.js';
import { LIMITS } from '../model/limits.js';
import { date, name, object, type Schema, text } from './input.js';

/** What a pause holds: one workspace or all, and one type or, if that is left out, all. */
export type PauseTarget<Payloads = AnyPayloads> = (
  | { workspaceId: string; allWorkspaces?: undefined }
  | { allWorkspaces: true; workspaceId?: undefined }
) & { type?: JobType<Payloads> | undefined };

interface PauseDetails {
  /** When it ends by itself. */
  until?: Date | null | undefined;
  /** Shown to every workspace that it holds. */
  reason?: string | null | undefined;
}

export type NewPause<Payloads = AnyPayloads> = PauseTarget<Payloads> & PauseDetails;

export interface CheckedPauseTarget {
  workspaceId?: string | undefined;
  allWorkspaces?: true | undefined;
  type?: string | undefined;
}

export type CheckedPause = CheckedPauseTarget & PauseDetails;

const target = {
  workspaceId: v.optional(name),
  allWorkspaces: v.optional(v.literal(true, 'must be true')),
  type: v.optional(name),
};

function namingWorkspaces<Output extends CheckedPauseTarget>(schema: Schema<Output>): Schema<Output> {
  return v.pipe(
    schema,
    v.check(
      ({ workspaceId, allWorkspaces }: Output) => (workspaceId === undefined) !== (allWorkspaces === undefined),
      'must have exactly one of "workspaceId" and "allWorkspaces"',
    ),
  );
}

export const pauseTarget: Schema<CheckedPauseTarget> = namingWorkspaces(object(target));

export const newPause: Schema<CheckedPause> = namingWorkspaces(
  object({
    ...target,
    until: v.nullish(
      v.pipe(
        date,
        v.check((until) => until.getTime() > Date.now(), 'is in the past, so nothing would be paused'),
      ),
    ),
    reason: v.nullish(v.pipe(text(LIMITS.reasonLength), v.trim())),
  }),
);
