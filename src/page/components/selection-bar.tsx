import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { type ActionOptions, perform } from '../data/actions.js';
import { offers } from '../data/config.js';
import { PRIORITIES, type Priority } from '../data/replies.js';
import type { Selection } from '../data/use-selection.js';
import { count, number, words } from '../format.js';
import { ActionButton, type Ask } from './action-button.js';
import { cancelQuestion } from './questions.js';

interface Props {
  workspaceId: string;
  selection: Selection;
}

/** The ticked jobs, and what an action on them needs: it touches only those still listed, and unticks them when it is done. */
function chosenIn(selection: Selection): { jobIds: string[]; options: ActionOptions } {
  const jobIds = [...selection.ids];
  return { jobIds, options: { stillListed: selection.stillListed, onDone: () => selection.untick(jobIds) } };
}

function SelectionBar({ selection, children }: { selection: Selection; children: ComponentChildren }): VNode | null {
  const { ids, matchingCount, error } = selection;
  if (ids.size === 0) return null;
  return (
    <div class="notice info">
      <span>
        <strong>{count(ids.size, 'job')} selected.</strong>{' '}
        {matchingCount !== undefined && (
          <button type="button" class="link" onClick={selection.selectMatching}>
            Select all {number(matchingCount)} matching jobs
          </button>
        )}{' '}
        <button type="button" class="link" onClick={() => selection.untick([...ids])}>
          Clear selection
        </button>
        {error && (
          <span class="detail alarming" role="alert">
            The others could not be selected. {error}
          </span>
        )}
      </span>
      {children}
    </div>
  );
}

export function BacklogBar({ workspaceId, selection, ask }: Props & { ask: Ask }): VNode {
  const [target, setTarget] = useState<Priority | ''>('');
  const { jobIds, options } = chosenIn(selection);
  const button = (action: 'promote' | 'demote' | 'resume', label: string, to?: Priority): VNode | false =>
    offers(action) && (
      <ActionButton onClick={() => perform({ action, workspaceId, jobIds, to }, options)}>{label}</ActionButton>
    );
  return (
    <SelectionBar selection={selection}>
      {button('promote', 'Promote', target || undefined)}
      {button('demote', 'Demote', target || undefined)}
      {offers('promote', 'demote') && (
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
      )}
      {button('resume', 'Resume')}
      {offers('cancel') && (
        <ActionButton class="danger" onClick={() => ask(cancelQuestion(workspaceId, jobIds, options))}>
          Cancel
        </ActionButton>
      )}
    </SelectionBar>
  );
}

export function FinishedBar({ workspaceId, selection }: Props): VNode {
  const { jobIds, options } = chosenIn(selection);
  return (
    <SelectionBar selection={selection}>
      <ActionButton onClick={() => perform({ action: 'resume', workspaceId, jobIds }, options)}>
        Queue again
      </ActionButton>
    </SelectionBar>
  );
}
