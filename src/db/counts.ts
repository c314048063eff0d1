import { type SQL, sql } from 'drizzle-orm';
import { IS_ASSIGNED } from './indexed.js';

// A count is its folded total plus the changes that are not folded yet, so it is exact in any snapshot.

const STANDING = sql`priority, queued, awaiting_retry, deferred, processing, dead, unretried`;

/** Rows to sum, by type, assigned and priority. */
export function counts(workspaceId: SQL | string): SQL {
  return sql`(
    SELECT type, assigned, ${STANDING} FROM workqueue.count_totals WHERE workspace_id = ${workspaceId}
    UNION ALL
    SELECT type, ${IS_ASSIGNED}, ${STANDING} FROM workqueue.count_changes WHERE workspace_id = ${workspaceId}
  ) counts`;
}

/** Rows to sum for the jobs assigned to one agent, by type and priority. */
export function agentCounts(workspaceId: string, agent: string): SQL {
  const from = (table: SQL): SQL =>
    sql`SELECT type, priority, queued, awaiting_retry FROM ${table} WHERE workspace_id = ${workspaceId} AND agent = ${agent}`;
  return sql`(${from(sql`workqueue.agent_totals`)} UNION ALL ${from(sql`workqueue.count_changes`)}) counts`;
}

export function minuteOf(time: SQL): SQL {
  return sql`date_bin('1 minute', ${time}, 'epoch')`;
}

export const THIS_MINUTE: SQL = minuteOf(sql`statement_timestamp()`);

export function sliceOf(time: SQL): SQL {
  return sql`date_bin('5 seconds', ${time}, 'epoch')`;
}
