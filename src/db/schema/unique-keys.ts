import { primaryKey, uniqueIndex } from 'drizzle-orm/pg-core';
import { jobId, name, workqueue, workspaceAndType } from './columns.js';

/** The unique keys that queued and processing jobs hold. */
export const uniqueKeys = workqueue.table(
  'unique_keys',
  { ...workspaceAndType(), uniqueKey: name('unique_key').notNull(), jobId: jobId('job_id').notNull() },
  (row) => [
    primaryKey({ name: 'unique_keys_pkey', columns: [row.workspaceId, row.type, row.uniqueKey] }),
    uniqueIndex('unique_keys_by_job').on(row.jobId),
  ],
);
