import type { VNode } from 'preact';
import { perform } from '../data/actions.js';
import { offers } from '../data/config.js';
import type { Head, Holds, Pause } from '../data/replies.js';
import { exact } from '../format.js';
import { ActionButton } from './action-button.js';
import { Badge, Time } from './cells.js';

interface Props {
  view: Head & Holds;
  /** Leaves out what holds none of these types. */
  types?: string[];
  isReadOnly?: boolean;
}

function PauseLine({ pause, view, isReadOnly }: Props & { pause: Pause }): VNode {
  const { type, allWorkspaces, reason, since, until } = pause;
  const { workspaceId, asOf } = view;
  // The host's route checks one workspace, so a pause over all is not the page's to lift.
  const mayLift = !isReadOnly && !allWorkspaces && offers('unpause');
  return (
    <li>
      <Badge tone="info">Paused</Badge>
      <span>
        <strong>{type ?? 'All work'}</strong>
        {allWorkspaces && ', in every workspace'}
        {reason && `: ${reason}`}
        <span class="detail">
          Began <Time time={since} asOf={asOf} />.{' '}
          {until ? (
            <>
              Ends <Time time={until} asOf={asOf} />, on {exact(until)}.
            </>
          ) : (
            'Lasts until it is unpaused.'
          )}
        </span>
      </span>
      {mayLift && (
        <ActionButton
          label={`Unpause ${type ?? 'all work'}`}
          onClick={() => perform({ action: 'unpause', workspaceId, type: type ?? undefined })}
        >
          Unpause
        </ActionButton>
      )}
    </li>
  );
}

/** The pauses that are in force, and the limits that due jobs wait for. */
export function HoldList(props: Props): VNode | null {
  const { view, types } = props;
  const concerns = (held: { type: string | null }): boolean =>
    !types || held.type === null || types.includes(held.type);
  const pauses = view.pauses.filter(concerns);
  const limits = view.summaries.filter((each) => each.fullLimit && each.oldestWaitingSeconds !== null).filter(concerns);
  if (pauses.length + limits.length === 0) return null;
  return (
    <ul class="card holds" aria-label="Pauses and limits">
      {pauses.map((pause) => (
        <PauseLine key={`${pause.allWorkspaces} ${pause.type}`} pause={pause} {...props} />
      ))}
      {limits.map((summary) => (
        <li key={summary.type}>
          <Badge tone="info">Limited</Badge>
          <span>
            <strong>{summary.type}</strong> is at its limit of {summary.fullLimit}.
          </span>
        </li>
      ))}
    </ul>
  );
}
