import { jsonb, text } from 'drizzle-orm/pg-core';
import { instant, jobId, name, workqueue, workspaceAndType } from './columns.js';

/** The facts of each job, written once. Its state is a row in exactly one of the four state tables. */
export const jobs = workqueue.table('jobs', {
  id: jobId('id').primaryKey().generatedByDefaultAsIdentity(),
  enqueuedAt: instant('enqueued_at').notNull(),
  ...workspaceAndType(),
  description: text('description'),
  incidentId: name('incident_id'),
  workflowId: name('workflow_id'),
  payload: jsonb('payload').notNull(),
  uniqueKey: name('unique_key'),
  /** The W3C trace context of the request that enqueued it. */
  traceparent: text('traceparent'),
});
