import type { VNode } from 'preact';
import type { HealthStatus } from '../data/replies.js';
import { duration, number, words } from '../format.js';
import { Badge, Time, type Tone } from './cells.js';
import type { Column } from './table.js';

const TONES: Record<HealthStatus, Tone> = {
  NO_WORKERS: 'bad',
  FAILING: 'bad',
  FALLING_BEHIND: 'bad',
  NEEDS_ATTENTION: 'warn',
  CATCHING_UP: 'info',
  PAUSED: 'info',
  HEALTHY: 'good',
};

export function StatusBadge({ status }: { status: HealthStatus }): VNode {
  return <Badge tone={TONES[status]}>{words(status)}</Badge>;
}

interface Figures {
  queued: number;
  processing: number;
  stalled: number;
  dead: number;
  oldestWaitingSeconds: number | null;
}

function Amount({ value, isAlarming }: { value: number; isAlarming?: boolean }): VNode {
  return <span class={value === 0 ? 'muted' : isAlarming ? 'alarming' : undefined}>{number(value)}</span>;
}

/** The columns that a type and a whole workspace both have. */
export function figureColumns(asOf: string): Column<Figures>[] {
  return [
    { label: 'Queued', class: 'figure', cell: ({ queued }) => <Amount value={queued} /> },
    {
      label: 'Processing',
      class: 'figure',
      cell: ({ processing, stalled }) => (
        <>
          <Amount value={processing - stalled} />
          {stalled > 0 && <span class="detail alarming">{number(stalled)} stopped</span>}
        </>
      ),
    },
    { label: 'Dead', class: 'figure', cell: ({ dead }) => <Amount value={dead} isAlarming /> },
    {
      label: 'Oldest waiting',
      class: 'figure age',
      cell: ({ oldestWaitingSeconds: seconds }) =>
        seconds === null ? (
          <span class="muted">—</span>
        ) : (
          <Time time={new Date(Date.parse(asOf) - seconds * 1000).toISOString()} asOf={asOf}>
            {duration(seconds)}
          </Time>
        ),
    },
  ];
}
