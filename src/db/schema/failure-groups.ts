import { type SQL, sql } from 'drizzle-orm';
import { boolean, index, primaryKey } from 'drizzle-orm/pg-core';
import { counter, indexMark, instant, name, workqueue } from './columns.js';

// Jobs are counted by cause as they are by state: triggers append changes, and the rollup moves them into totals.

export const GROUP_INDEX = {
  bySize: indexMark('jobs', 1),
  byType: indexMark('jobs', 2),
  recentIncidents: indexMark('jobs', 1),
} satisfies Record<string, SQL>;

const groupKey = () => ({
  workspaceId: name('workspace_id').notNull(),
  /** Whether the group holds jobs that await a retry, and not dead ones. */
  isRetrying: boolean('is_retrying').notNull(),
  signature: name('signature').notNull(),
});

export const failureGroupChanges = workqueue.table(
  'failure_group_changes',
  {
    ...groupKey(),
    type: name('type').notNull(),
    incidentId: name('incident_id'),
    jobs: counter('jobs'),
    lastFailedAt: instant('last_failed_at').notNull(),
  },
  (row) => [index('failure_group_changes_by_group').on(row.workspaceId, row.isRetrying, row.signature)],
);

export const failureGroups = workqueue.table(
  'failure_groups',
  { ...groupKey(), type: name('type').notNull(), jobs: counter('jobs'), incidents: counter('incidents') },
  (row) => [
    primaryKey({ name: 'failure_groups_pkey', columns: [row.workspaceId, row.isRetrying, row.signature] }),
    index('failure_groups_by_size')
      .on(row.workspaceId, row.isRetrying, row.jobs, row.signature)
      .where(GROUP_INDEX.bySize),
    index('failure_groups_by_type')
      .on(row.workspaceId, row.isRetrying, row.type, row.jobs, row.signature)
      .where(GROUP_INDEX.byType),
    index('failure_groups_emptied').on(row.jobs).where(sql`jobs = 0`),
  ],
);

/** How many of a group's jobs belong to each incident. */
export const affectedIncidents = workqueue.table(
  'affected_incidents',
  {
    ...groupKey(),
    incidentId: name('incident_id').notNull(),
    jobs: counter('jobs'),
    lastFailedAt: instant('last_failed_at').notNull(),
  },
  (row) => [
    primaryKey({
      name: 'affected_incidents_pkey',
      columns: [row.workspaceId, row.isRetrying, row.signature, row.incidentId],
    }),
    index('affected_incidents_recent')
      .on(row.workspaceId, row.isRetrying, row.signature, row.lastFailedAt, row.incidentId)
      .where(GROUP_INDEX.recentIncidents),
    index('affected_incidents_emptied').on(row.jobs).where(sql`jobs = 0`),
  ],
);
