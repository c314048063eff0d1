import type { VNode } from 'preact';
import type { HealthStatus, Overview, Summary } from '../data/replies.js';
import { duration, number, words } from '../format.js';
import { ActivityChart } from './activity-chart.js';
import { Badge, Time, type Tone } from './cells.js';
import { type Column, Table } from './table.js';

const TONES: Record<HealthStatus, Tone> = {
  PAUSED: 'info',
  NO_WORKERS: 'bad',
  FAILING: 'bad',
  FALLING_BEHIND: 'bad',
  NEEDS_ATTENTION: 'warn',
  CATCHING_UP: 'info',
  HEALTHY: 'good',
};

function figure(label: string, key: 'queued' | 'processing' | 'dead'): Column<Summary> {
  const classOf = (value: number): string => (value === 0 ? 'muted' : key === 'dead' ? 'alarming' : '');
  return { label, class: 'figure', cell: (row) => <span class={classOf(row[key])}>{number(row[key])}</span> };
}

function Verdict({ status, reason, drainSeconds }: Summary['health']): VNode {
  return (
    <>
      <Badge tone={TONES[status]}>{words(status)}</Badge>
      <span class="detail">
        {reason} {drainSeconds ? `Drains in about ${duration(drainSeconds, 1)}.` : ''}
      </span>
    </>
  );
}

export function ByType({ summaries, asOf }: Overview): VNode {
  const columns: Column<Summary>[] = [
    { label: 'Type', class: 'lead type', cell: ({ type }) => <span class="name">{type}</span> },
    figure('Queued', 'queued'),
    figure('Processing', 'processing'),
    figure('Dead', 'dead'),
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
    { label: 'Health', class: 'verdict', cell: ({ health }) => <Verdict {...health} /> },
    { label: 'Last hour', class: 'trend', cell: ({ activity }) => <ActivityChart points={activity} /> },
  ];
  return (
    <Table
      label="By type"
      columns={columns}
      rows={summaries}
      keyOf={({ type }) => type}
      empty="Nothing is queued, running or dead."
    />
  );
}
