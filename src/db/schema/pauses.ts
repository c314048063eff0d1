import { primaryKey, text } from 'drizzle-orm/pg-core';
import { instant, workqueue, workspaceAndType } from './columns.js';

/** An empty workspace stands for all workspaces, and an empty type for all types. No real name is empty. */
export const pauses = workqueue.table(
  'pauses',
  { ...workspaceAndType(), reason: text('reason'), since: instant('since').notNull(), until: instant('until') },
  (row) => [primaryKey({ name: 'pauses_pkey', columns: [row.workspaceId, row.type] })],
);
