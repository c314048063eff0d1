import { sql } from 'drizzle-orm';
import { index, primaryKey, text } from 'drizzle-orm/pg-core';
import { amount, instant, name, owner, workqueue } from './columns.js';
import { INDEXED } from './indexed.js';

// Triggers update these in place, because the largest groups must be found through an index.

export const failureGroups = workqueue.table(
  'failure_groups',
  {
    ...owner(),
    signature: name('signature').notNull(),
    pattern: text('pattern').notNull(),
    jobCount: amount('job_count'),
    incidentCount: amount('incident_count'),
  },
  (row) => [
    primaryKey({ name: 'failure_groups_pkey', columns: [row.workspaceId, row.signature] }),
    index('failure_groups_by_size').on(row.workspaceId, row.jobCount, row.signature).where(INDEXED.groupsBySize),
    index('failure_groups_by_type')
      .on(row.workspaceId, row.type, row.jobCount, row.signature)
      .where(INDEXED.groupsByType),
    index('failure_groups_emptied').on(row.jobCount).where(sql`job_count = 0`),
  ],
);

export const failureIncidents = workqueue.table(
  'failure_incidents',
  {
    workspaceId: name('workspace_id').notNull(),
    signature: name('signature').notNull(),
    incidentId: name('incident_id').notNull(),
    jobCount: amount('job_count'),
    lastFailedAt: instant('last_failed_at').notNull(),
  },
  (row) => [
    primaryKey({ name: 'failure_incidents_pkey', columns: [row.workspaceId, row.signature, row.incidentId] }),
    index('failure_incidents_recent')
      .on(row.workspaceId, row.signature, row.lastFailedAt, row.incidentId)
      .where(INDEXED.recentIncidents),
    index('failure_incidents_emptied').on(row.jobCount).where(sql`job_count = 0`),
  ],
);
