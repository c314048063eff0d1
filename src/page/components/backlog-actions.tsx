import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { type Action, act, query } from '../data/api.js';
import { AllJobIdsDocument } from '../data/operations.generated.js';
import { type BacklogView, filterOf } from '../data/read-backlog.js';
import type { Priority } from '../data/replies.js';
import type { Selection } from '../data/use-selection.js';
import { count, number, words } from '../format.js';
import type { Route } from '../route.js';
import { PRIORITIES } from './backlog-table.js';
import { ConfirmCancel } from './confirm-cancel.js';

const DONE: Record<Action['action'], string> = {
  promote: 'Promoted',
  demote: 'Demoted',
  cancel: 'Cancelled',
  resume: 'Resumed',
};

interface Result {
  text: string;
  isFailure?: boolean;
  undo?: Action | undefined;
}

interface Props {
  route: Route;
  view: BacklogView;
  selection: Selection;
  onChanged: () => void;
}

/** Everything that changes jobs. It is there only when the host has given the page a route for that. */
export function BacklogActions({ route, view, selection, onChanged }: Props): VNode {
  const [result, setResult] = useState<Result>();
  const [toCancel, setToCancel] = useState<string[]>();
  const [target, setTarget] = useState<Priority | ''>('');
  const [isBusy, setBusy] = useState(false);

  /** One thing at a time: a double click must not promote twice. */
  async function attempt(work: () => Promise<void>): Promise<void> {
    if (isBusy) return;
    setBusy(true);
    // An undo that failed can be tried again.
    await work().catch((error: Error) => setResult({ text: error.message, isFailure: true, undo: result?.undo }));
    setBusy(false);
  }

  const perform = (action: Action): Promise<void> =>
    attempt(async () => {
      const changed = await act(view.workspaceId, action);
      const rest = action.jobIds.length - changed;
      const text = `${DONE[action.action]} ${count(changed, 'job')}.${rest > 0 ? ` ${number(rest)} did not need it or had moved on.` : ''}`;
      setResult({
        text,
        undo: action.action === 'cancel' && changed > 0 ? { ...action, action: 'resume' } : undefined,
      });
      selection.set([]);
      onChanged();
    });

  // Clearing goes by ids too, because only ids can be resumed.
  const withIds = (filter: object, use: (jobIds: string[]) => void): Promise<void> =>
    attempt(async () => use((await query(AllJobIdsDocument, { filter })).queuedJobs.allJobIds));

  const button = (label: string, onClick: () => void, className?: string): VNode => (
    <button type="button" class={className} aria-disabled={isBusy} onClick={onClick}>
      {label}
    </button>
  );

  const clear = (what: string, jobs: number | undefined, awaitingRetry: boolean): VNode | null =>
    jobs
      ? button(`Clear ${number(jobs)} ${what}`, () =>
          withIds({ workflowId: route.workflow, awaitingRetry }, setToCancel),
        )
      : null;

  const { queuedJobs, workflowQueued, workflowRetrying } = view;
  const jobIds = [...selection.ids];
  const to = target || undefined;
  const hasMoreToSelect =
    selection.hasAllLoaded && queuedJobs.pageInfo.hasNextPage && jobIds.length < queuedJobs.totalCount;

  return (
    <>
      {workflowQueued && workflowRetrying && (
        <p class="notice">
          <span>
            Workflow <strong>{route.workflow}</strong> has {number(workflowQueued.totalCount)} queued and{' '}
            {number(workflowRetrying.totalCount)} awaiting retry.
          </span>
          {clear('queued', workflowQueued.totalCount, false)}
          {clear('awaiting retry', workflowRetrying.totalCount, true)}
        </p>
      )}
      <div class="floating">
        <div role="status">
          {result && (
            <p class={result.isFailure ? 'notice bad' : 'notice good'}>
              <span>
                {result.isFailure && <strong>That did not work. </strong>}
                {result.text}
              </span>
              {result.undo && button('Undo', () => perform(result.undo as Action))}
              {button('Dismiss', () => setResult(undefined), 'link')}
            </p>
          )}
        </div>
        {jobIds.length > 0 && (
          <div class="notice info">
            <span>
              <strong>{count(jobIds.length, 'job')} selected.</strong>{' '}
              {hasMoreToSelect &&
                button(
                  `Select all ${number(queuedJobs.totalCount)} matching jobs`,
                  () => withIds(filterOf(route), selection.set),
                  'link',
                )}{' '}
              {button('Clear selection', () => selection.set([]), 'link')}
            </span>
            {button('Promote', () => perform({ action: 'promote', jobIds, to }))}
            {button('Demote', () => perform({ action: 'demote', jobIds, to }))}
            <select
              aria-label="How far to promote or demote"
              value={target}
              onChange={(event) => setTarget(event.currentTarget.value as Priority)}
            >
              <option value="">by one level</option>
              {PRIORITIES.map((priority) => (
                <option key={priority} value={priority}>
                  to {words(priority)}
                </option>
              ))}
            </select>
            {button('Resume', () => perform({ action: 'resume', jobIds }))}
            {button('Cancel', () => setToCancel(jobIds), 'danger')}
          </div>
        )}
      </div>
      {toCancel && (
        <ConfirmCancel
          jobs={toCancel.length}
          onAnswer={(isConfirmed) => {
            setToCancel(undefined);
            if (isConfirmed) void perform({ action: 'cancel', jobIds: toCancel });
          }}
        />
      )}
    </>
  );
}
