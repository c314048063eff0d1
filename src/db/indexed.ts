import { type SQL, sql } from 'drizzle-orm';

/**
 * The predicate of each partial index. A statement picks its index by repeating the predicate.
 *
 * Each ends in a comparison that is always true and that no other statement makes. The planner
 * cannot know that, so it has one index to choose from, whatever its statistics say. Without this,
 * statistics taken on an idle queue send a claim through the wrong index and every queued row.
 */
export const INDEXED = {
  claim: sql`state = 'queued' AND max_attempts <> -1`,
  backlog: sql`state = 'queued' AND max_attempts <> -2`,
  assigned: sql`state = 'queued' AND agent <> '' AND max_attempts <> -3`,
  awaitingRetry: sql`state = 'queued' AND failures > 0 AND max_attempts <> -4`,
  queuedByIncident: sql`state = 'queued' AND incident_id IS NOT NULL AND max_attempts <> -5`,
  queuedByWorkflow: sql`state = 'queued' AND workflow_id IS NOT NULL AND max_attempts <> -6`,
  processing: sql`state = 'processing' AND max_attempts <> -7`,
  dead: sql`state = 'dead' AND max_attempts <> -8`,
  deadByType: sql`state = 'dead' AND max_attempts <> -9`,
  deadBySignature: sql`state = 'dead' AND max_attempts <> -10`,
  deadByIncident: sql`state = 'dead' AND incident_id IS NOT NULL AND max_attempts <> -11`,
  deadByWorkflow: sql`state = 'dead' AND workflow_id IS NOT NULL AND max_attempts <> -12`,
  retried: sql`retry_job_id IS NOT NULL AND max_attempts <> -13`,
  finished: sql`finished_at IS NOT NULL AND max_attempts <> -14`,
  groupsBySize: sql`job_count <> -1`,
  groupsByType: sql`job_count <> -2`,
  recentIncidents: sql`job_count <> -1`,
} satisfies Record<string, SQL>;

export const UNIQUE_WHILE_OUTSTANDING: SQL = sql`unique_key IS NOT NULL AND state <= 'processing'`;

/** 1 or 0. As a boolean, the planner would rewrite comparisons with it and miss the index. */
export const IS_ASSIGNED: SQL = sql`((agent <> '')::int)`;
