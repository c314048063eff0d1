import { count, number } from '../format.js';
import type { ActionName } from './config.js';
import type { Priority } from './replies.js';

/** What is posted to the host's route, apart from `expected`. */
export interface ActionRequest {
  action: ActionName;
  workspaceId: string;
  jobIds?: string[] | undefined;
  to?: Priority | undefined;
  cancelId?: string;
  /** For an undo: how many jobs its cancel changed, if that is known. */
  expected?: number | undefined;
  type?: string | undefined;
  reason?: string | undefined;
  until?: string | undefined;
}

const VERBS: Record<ActionName, [doing: string, done: string]> = {
  promote: ['Promoting', 'Promoted'],
  demote: ['Demoting', 'Demoted'],
  cancel: ['Cancelling', 'Cancelled'],
  resume: ['Resuming', 'Resumed'],
  pause: ['Pausing', 'Paused'],
  unpause: ['Unpausing', 'Unpaused'],
  abort: ['Aborting', 'Aborted'],
};

function isUndo({ action, cancelId }: ActionRequest): boolean {
  return action === 'resume' && cancelId !== undefined;
}

/** "job #12", "3 jobs", a type, or "all work". */
export function subjectOf({ jobIds, type, expected }: ActionRequest): string {
  if (!jobIds) return type ?? 'all work';
  return jobIds.length === 1 ? `job #${jobIds[0]}` : count(expected ?? jobIds.length, 'job');
}

export function pendingText(request: ActionRequest): string {
  return `${isUndo(request) ? 'Undoing the cancel of' : VERBS[request.action][0]} ${subjectOf(request)}`;
}

export function unknownText(request: ActionRequest): string {
  return `${pendingText(request)} may have gone through.`;
}

export function doneText(request: ActionRequest, changed: number): string {
  const { action, jobIds, expected } = request;
  const [, done] = VERBS[action];
  if (!jobIds) return changed > 0 ? `${done} ${subjectOf(request)}.` : 'That pause had been lifted already.';
  if (isUndo(request)) {
    const left = (expected ?? changed) - changed;
    const rest = ` ${number(left)} had been queued again already, or another job has taken the unique key.`;
    return `Undo queued ${count(changed, 'job')} again.${left > 0 ? rest : ''}`;
  }
  const left = jobIds.length - changed;
  const orKey = action === 'resume' ? ', or another job has taken the unique key' : '';
  const rest = ` ${number(left)} had moved on or did not need it${orKey}.`;
  const ending = action === 'abort' && changed > 0 ? ' It ends as cancelled once its handler has stopped.' : '';
  return `${done} ${count(changed, 'job')}.${left > 0 ? rest : ''}${ending}`;
}
