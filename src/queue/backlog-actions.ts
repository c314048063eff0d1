import { type SQL, sql } from 'drizzle-orm';
import { queuedJobs } from '../db/backlog.js';
import { matches } from '../db/filters.js';
import { UNIQUE_WHILE_OUTSTANDING } from '../db/indexed.js';
import { array, sqlStateOf } from '../db/statement.js';
import { RANK, TIER_STEP } from '../model/priority.js';
import type { Selection, SelectionWithTier } from '../model/selection.js';
import type { Store } from './store.js';
import { ANY_TYPE } from './wake-ups.js';

const TRIES = 5;
/** A unique key was taken, or a deadlock over one was broken, after the statement had looked. */
const LOST_RACE = ['23505', '40P01'];

/**
 * Changes the selected jobs that meet `condition`, all or none. Walking the primary key locks rows
 * in id order, as outcomes do, and a row that is locked is waited for and checked again, never skipped.
 */
async function change(store: Store, selection: Selection, assignments: SQL, condition: SQL): Promise<number> {
  const { workspaceId, jobIds, filter = {} } = selection;
  const ids = jobIds ? array(jobIds, 'bigint') : sql`ARRAY(SELECT id FROM ${queuedJobs(workspaceId, filter)})`;
  const statement = sql`
    WITH changed AS (
      UPDATE workqueue.jobs SET ${assignments}
      WHERE id = ANY(${ids}) AND workspace_id = ${workspaceId} AND (${condition}) IS TRUE AND ${matches(filter)}
      RETURNING 1
    )
    SELECT count(*)::int AS count FROM changed`;
  for (let tries = 1; ; tries += 1) {
    try {
      const [{ count }] = (await store.db.writes.run(statement)) as [{ count: number }];
      store.folder.noteWrite(count);
      return count;
    } catch (error) {
      if (tries === TRIES || !LOST_RACE.includes(sqlStateOf(error) ?? '')) throw error;
    }
  }
}

export function promote(store: Store, { to, ...selection }: SelectionWithTier): Promise<number> {
  const rank = to ? sql`${RANK[to]}` : sql`priority + ${TIER_STEP}`;
  return change(
    store,
    selection,
    sql`priority = ${rank}`,
    sql`state = 'queued' AND priority < ${RANK[to ?? 'CRITICAL']}`,
  );
}

export function demote(store: Store, { to, ...selection }: SelectionWithTier): Promise<number> {
  const rank = to ? sql`${RANK[to]}` : sql`priority - ${TIER_STEP}`;
  return change(store, selection, sql`priority = ${rank}`, sql`state = 'queued' AND priority > ${RANK[to ?? 'LOW']}`);
}

export function cancel(store: Store, selection: Selection): Promise<number> {
  return change(store, selection, sql`state = 'cancelled', finished_at = statement_timestamp()`, sql`state = 'queued'`);
}

/** Of the named jobs, the cancelled ones that may be queued again: one for each unique key that is free. */
function revivable(jobIds: string[]): SQL {
  return sql`
    SELECT min(id) FROM workqueue.jobs named
    WHERE id = ANY(${array(jobIds, 'bigint')}) AND state = 'cancelled' AND (unique_key IS NULL OR NOT EXISTS (
      SELECT FROM workqueue.jobs
      WHERE workspace_id = named.workspace_id AND type = named.type AND unique_key = named.unique_key AND ${UNIQUE_WHILE_OUTSTANDING}
    ))
    GROUP BY workspace_id, type, unique_key, CASE WHEN unique_key IS NULL THEN id END`;
}

/** A cancelled job comes back with its own `runAt`, so that resuming it undoes the cancel and no more. */
export async function resume(store: Store, selection: Selection): Promise<number> {
  const isWaiting = sql`state = 'queued' AND run_at > statement_timestamp()`;
  // The keys of a jsonb object make a set that is searched in log time at any size, which IN is not.
  const mayRevive = (jobIds: string[]): SQL => sql`state = 'cancelled' AND
    (SELECT jsonb_object_agg(id, true) FROM (${revivable(jobIds)}) revivable (id)) ? id::text`;
  const changed = await change(
    store,
    selection,
    sql`state = 'queued', finished_at = NULL, run_at = CASE state WHEN 'queued' THEN statement_timestamp() ELSE run_at END`,
    selection.jobIds ? sql`(${isWaiting}) OR (${mayRevive(selection.jobIds)})` : isWaiting,
  );
  if (changed > 0) store.wakeUps.announce(ANY_TYPE);
  return changed;
}
