import type { ComponentChildren, VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Connection } from '../data/replies.js';
import { number } from '../format.js';

export interface Column<Row> {
  label: string;
  /** Replaces the label in the header. */
  header?: ComponentChildren;
  class?: string;
  cell: (row: Row) => ComponentChildren;
}

interface TableProps<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  keyOf: (row: Row) => string;
  /** The row's class. A row is drawn again only when this or the row itself changes. */
  classOf?: (row: Row) => string;
  empty: string;
}

function TableRow<Row>({
  row,
  columns,
  rowClass,
}: {
  row: Row;
  columns: Column<Row>[];
  rowClass: string | undefined;
}): VNode {
  return useMemo(
    () => (
      <tr class={rowClass}>
        {columns.map((column) => (
          <td key={column.label} class={column.class} data-label={column.label}>
            <div>{column.cell(row)}</div>
          </td>
        ))}
      </tr>
    ),
    [row, rowClass],
  );
}

export function Table<Row>({ label, columns, rows, keyOf, classOf, empty }: TableProps<Row>): VNode {
  if (rows.length === 0) return <p class="empty">{empty}</p>;
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column.label} scope="col" class={column.class}>
              {column.header ?? column.label}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <TableRow key={keyOf(row)} row={row} columns={columns} rowClass={classOf?.(row)} />
        ))}
      </tbody>
    </table>
  );
}

export function jobIdOf({ jobId }: { jobId: string }): string {
  return jobId;
}

export function LoadMore({
  list,
  isLoading,
  onMore,
}: {
  list: Connection<unknown>;
  isLoading: boolean;
  onMore: () => void;
}): VNode | null {
  if (list.nodes.length === 0) return null;
  return (
    <div class="more">
      <span class="muted">
        Showing {number(list.nodes.length)} of {number(Math.max(list.totalCount, list.nodes.length))}
      </span>
      {list.pageInfo.hasNextPage && (
        <button type="button" aria-disabled={isLoading} onClick={() => isLoading || onMore()}>
          Load more
        </button>
      )}
    </div>
  );
}
