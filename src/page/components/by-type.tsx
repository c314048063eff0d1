import type { VNode } from 'preact';
import type { Summary } from '../data/replies.js';
import { duration } from '../format.js';
import { ActivityChart } from './activity-chart.js';
import { figureColumns, StatusBadge } from './figure-columns.js';
import { Link } from './link.js';
import { type Column, Table } from './table.js';

function Verdict({ status, reason, drainSeconds }: Summary['health']): VNode {
  return (
    <>
      <StatusBadge status={status} />
      <span class="detail">
        {reason} {drainSeconds ? `Drains in about ${duration(drainSeconds, 1)}.` : ''}
      </span>
    </>
  );
}

export function ByType({ summaries, asOf }: { summaries: Summary[]; asOf: string }): VNode {
  const columns: Column<Summary>[] = [
    {
      label: 'Type',
      class: 'lead type',
      cell: ({ type }) => (
        <Link class="job-link name" to={{ tab: 'backlog', type }}>
          {type}
        </Link>
      ),
    },
    ...figureColumns(asOf),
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
