import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { offers } from '../data/config.js';
import { type BacklogView, queuedJobIds } from '../data/read-backlog.js';
import { number } from '../format.js';
import { ActionButton, type Ask } from './action-button.js';
import { cancelQuestion } from './questions.js';

/** Counts and clears a workflow's queued jobs and those that await a retry, as far as the other filters cover them. */
export function WorkflowActions({ view, ask }: { view: BacklogView; ask: Ask }): VNode | null {
  const [error, setError] = useState<string>();
  const { workspaceId, filter, notFailed, retrying, found } = view;
  if (!notFailed || !retrying || found) return null;

  // Clearing goes by ids too, because only a cancel of ids can be undone.
  async function clear(awaitingRetry: boolean): Promise<void> {
    const readIds = (): Promise<string[]> => queuedJobIds({ ...filter, awaitingRetry });
    setError(undefined);
    await readIds().then(
      (jobIds) => ask(cancelQuestion(workspaceId, jobIds, { stillListed: readIds })),
      ({ message }: Error) => setError(message),
    );
  }

  const button = (what: string, jobs: number, awaitingRetry: boolean): VNode | false =>
    jobs > 0 &&
    offers('cancel') && (
      <ActionButton onClick={() => clear(awaitingRetry)}>
        Clear {number(jobs)} {what}
      </ActionButton>
    );
  const hasOtherFilters = Object.values(filter).filter(Boolean).length > 1;
  return (
    <p class="notice">
      <span>
        Workflow <strong>{filter.workflowId}</strong> has {number(notFailed.totalCount)} queued and{' '}
        {number(retrying.totalCount)} awaiting retry{hasOtherFilters && ' that match the other filters'}.
        {error && (
          <span class="detail alarming" role="alert">
            Nothing was cleared. {error}
          </span>
        )}
      </span>
      {button('queued', notFailed.totalCount, false)}
      {button('awaiting retry', retrying.totalCount, true)}
    </p>
  );
}
