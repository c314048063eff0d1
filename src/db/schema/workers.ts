import { boolean, integer, text, uuid } from 'drizzle-orm/pg-core';
import { instant, jobId, name, workqueue } from './columns.js';

export const workers = workqueue.table('workers', {
  id: name('id').primaryKey(),
  agent: name('agent').notNull(),
  /** Null when the worker is shared. */
  workspaceId: name('workspace_id'),
  types: text('types').array().notNull(),
  concurrency: integer('concurrency').array().notNull(),
  capacity: integer('capacity').notNull(),
  draining: boolean('draining').notNull(),
  /** The jobs whose claims its last heartbeat named. */
  held: jobId('held').array().notNull(),
  /** The token of a claim whose reply it had yet to get. That names the claim's jobs too. */
  pendingToken: uuid('pending_token'),
  startedAt: instant('started_at').notNull(),
  lastSeenAt: instant('last_seen_at').notNull(),
  leaseEndsAt: instant('lease_ends_at').notNull(),
});
