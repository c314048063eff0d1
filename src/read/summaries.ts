import { type SQL, sql } from 'drizzle-orm';
import { type RowOf, selectList } from '../db/rows.js';
import { IN_WORKSPACE, statement } from '../db/statement.js';
import { NOW, textOf } from '../db/time.js';
import type { Scope } from './scope.js';
import { TYPE_FIGURES, typesOf } from './type-figures.js';

const { due: _, ...QUICK_FIGURES } = TYPE_FIGURES;

export const SUMMARY = { ...QUICK_FIGURES, stalled: sql<number>`types.stalled::int`, asOf: textOf(NOW) };

export type Summary = RowOf<typeof SUMMARY>;

/** One type's summary, or with null the same over all types. */
export type Figures = Omit<Summary, 'type'> & { type: string | null };

export interface Overview {
  summaries: Summary[];
  totals: Figures;
}

/** What follows `FROM` for the rows of an overview. A workspace without work has one row with no type, for its time. */
export function overviewRows(workspaceId: SQL): SQL {
  return sql`(SELECT) always LEFT JOIN ${typesOf(workspaceId)} ON true ORDER BY types.type`;
}

export function toOverview(workspaceId: string, rows: Summary[]): Overview {
  const summaries = rows.filter(({ type }) => type !== null);
  const total = (figure: 'queued' | 'awaitingRetry' | 'processing' | 'stalled' | 'dead'): number =>
    summaries.reduce((sum, summary) => sum + summary[figure], 0);
  const waits = summaries.flatMap(({ oldestWaitingSeconds }) => oldestWaitingSeconds ?? []);
  const totals = {
    workspaceId,
    type: null,
    queued: total('queued'),
    awaitingRetry: total('awaitingRetry'),
    processing: total('processing'),
    stalled: total('stalled'),
    dead: total('dead'),
    oldestWaitingSeconds: waits.length > 0 ? waits.reduce((longest, wait) => Math.max(longest, wait)) : null,
    asOf: (rows[0] as Summary).asOf,
  };
  return { summaries, totals };
}

const OVERVIEW = statement<Summary>()(
  IN_WORKSPACE,
  ({ workspaceId }) => sql`SELECT ${selectList(SUMMARY)} FROM ${overviewRows(workspaceId)}`,
);

/** One statement, so the rows, their totals and the time agree. */
export async function overview({ read, workspaceId }: Scope): Promise<Overview> {
  return toOverview(workspaceId, await read(OVERVIEW({ workspaceId })));
}
