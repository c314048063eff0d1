import type { ComponentChildren, VNode } from 'preact';
import { useMemo } from 'preact/hooks';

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
  id,
}: {
  id: string;
  row: Row;
  columns: Column<Row>[];
  rowClass: string | undefined;
}): VNode {
  return useMemo(
    () => (
      <tr id={id} class={rowClass}>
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
          <TableRow
            key={keyOf(row)}
            id={`${label} ${keyOf(row)}`.replaceAll(' ', '-')}
            row={row}
            columns={columns}
            rowClass={classOf?.(row)}
          />
        ))}
      </tbody>
    </table>
  );
}

export function jobIdOf({ jobId }: { jobId: string }): string {
  return jobId;
}
