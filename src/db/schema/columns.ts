import { type SQL, sql } from 'drizzle-orm';
import { bigint, customType, integer, pgSchema, smallint, text, timestamp } from 'drizzle-orm/pg-core';
import { RANKS } from '../../model/priority.js';

// The columns that several tables share. Their types are left to inference, since Drizzle reads each column's from it.

export const workqueue = pgSchema('workqueue');

/** Names are opaque, and comparing bytes is several times faster than comparing by locale. */
export const name = customType<{ data: string }>({ dataType: (): string => 'text COLLATE "C"' });
/** Read as RFC 3339 text with all its microseconds, which a Date would drop. */
export const instant = (column: string) => timestamp(column, { withTimezone: true, mode: 'string' });
/** Read as text, since it may be too large for a number. */
export const jobId = (column: string) => bigint(column, { mode: 'bigint' }).$type<string>();
export const counter = (column: string) => integer(column).notNull().default(0);

export const workspaceAndType = () => ({ workspaceId: name('workspace_id').notNull(), type: name('type').notNull() });

/** What the host says of a piece of work, be it one job or a schedule. */
export const workColumns = () => ({
  ...workspaceAndType(),
  /** Empty when any worker may take the job, so that a claim finds both kinds by equality. */
  agent: name('agent').notNull(),
  /** The number of its priority. */
  rank: smallint('rank').notNull(),
  maxAttempts: integer('max_attempts').notNull(),
  incidentId: name('incident_id'),
  workflowId: name('workflow_id'),
});

/** What a job's row has in every state. Each move from one state's table to the next carries these along. */
export const stateColumns = () => ({
  id: jobId('id').primaryKey(),
  enqueuedAt: instant('enqueued_at').notNull(),
  runAt: instant('run_at').notNull(),
  /** How many times it has been started. */
  attempts: integer('attempts').notNull(),
  /** The attempts that failed. An interrupted one is not among them. */
  failures: integer('failures').notNull(),
  /** How many of its latest attempts in a row ended in a rescue. */
  rescues: smallint('rescues').notNull(),
  ...workColumns(),
  // The latest failure, with the signature and pattern of its cause. All are null until an attempt fails.
  failedAt: instant('failed_at'),
  lastError: text('last_error'),
  signature: name('signature'),
  pattern: text('pattern'),
});

/**
 * A predicate for a partial index that holds for every row, and that only this index has. A statement
 * picks the index by repeating it. The planner then has no other to choose, whatever its statistics
 * say. Without this, statistics taken on an idle queue send a claim through every queued row.
 */
export function indexMark(column: string, number: number): SQL {
  return sql.raw(`${column} <> -${number}`);
}

/** Every rank as an array, highest first. */
export const ALL_RANKS: SQL = sql.raw(`'{${RANKS}}'::smallint[]`);

/** 1 or 0. As a boolean, the planner would rewrite comparisons with it and miss the index. */
export const IS_ASSIGNED: SQL = sql`((agent <> '')::int)`;
