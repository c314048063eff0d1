import { type SQL, sql } from 'drizzle-orm';
import { minuteOf, sliceOf } from '../db/counts.js';
import type { Database } from '../db/database.js';
import { IS_ASSIGNED } from '../db/indexed.js';
import { FOLD_LOCK } from '../db/locks.js';
import { template } from '../db/statement.js';

const BATCH = 10_000;

/** One folder at a time, so totals need no lock order. Whoever finds the lock taken has nothing to do. */
const HAS_LOCK = sql`(SELECT pg_try_advisory_xact_lock(${FOLD_LOCK}))`;

function take(table: string): SQL {
  const changes = sql.raw(`workqueue.${table}`);
  return sql`DELETE FROM ${changes}
    WHERE ctid = ANY(ARRAY(SELECT ctid FROM ${changes} WHERE ${HAS_LOCK} LIMIT ${sql.raw(String(BATCH))}))
    RETURNING *`;
}

/** Adds the sums of `amounts` in `source` to the table, whose key is workspace, type and `keys`. */
function addTo(table: string, keys: string[], amounts: string[], source: SQL): SQL {
  const key = sql.raw(['workspace_id', 'type', ...keys].join(', '));
  const each = (render: (amount: string) => string, joint: string = ', '): SQL =>
    sql.raw(amounts.map(render).join(joint));
  return sql`INSERT INTO ${sql.raw(`workqueue.${table}`)} AS total (${key}, ${each((amount) => amount)})
    SELECT ${key}, ${each((amount) => `sum(${amount})`)} FROM (${source}) source
    GROUP BY ${key} HAVING ${each((amount) => `sum(${amount}) <> 0`, ' OR ')}
    ON CONFLICT (${key}) DO UPDATE SET ${each((amount) => `${amount} = total.${amount} + excluded.${amount}`)}`;
}

const BACKLOG = ['queued', 'awaiting_retry'];
const STANDING = [...BACKLOG, 'deferred', 'processing', 'dead', 'unretried'];
const EVENTS = ['enqueued', 'completed', 'failed_attempts', 'died'];
const MINUTE = sql`${minuteOf(sql`at`)} AS minute`;

const FOLD = template(
  () => sql`
    WITH changes AS (${take('count_changes')}),
    due_changes AS (${take('due_changes')}),
    counts AS (${addTo('count_totals', ['assigned', 'priority'], STANDING, sql`SELECT *, ${IS_ASSIGNED} AS assigned FROM changes`)}),
    agents AS (${addTo('agent_totals', ['agent', 'priority'], BACKLOG, sql`SELECT * FROM changes WHERE agent <> ''`)}),
    activity AS (${addTo('activity_totals', ['minute'], EVENTS, sql`SELECT *, ${MINUTE} FROM changes`)}),
    waits AS (${addTo('wait_totals', ['minute', 'bucket'], ['jobs'], sql`SELECT workspace_id, type, ${MINUTE}, unnest(waits) AS bucket, 1 AS jobs FROM changes`)}),
    due AS (${addTo('due_totals', ['minute'], ['jobs'], sql`SELECT * FROM due_changes`)}),
    trend AS (
      INSERT INTO workqueue.trend_totals AS total (workspace_id, type, slice, first_at, queued)
      SELECT workspace_id, type, ${sliceOf(sql`at`)}, min(at), sum(queued) FROM changes WHERE queued <> 0 GROUP BY 1, 2, 3
      ON CONFLICT (workspace_id, slice, type) DO UPDATE
        SET queued = total.queued + excluded.queued, first_at = least(total.first_at, excluded.first_at)
    )
    SELECT greatest((SELECT count(*) FROM changes), (SELECT count(*) FROM due_changes))::int AS folded`,
)({});

/** Moves one batch of changes into the totals, and says whether more may be waiting. */
export async function fold(db: Database): Promise<boolean> {
  const [row] = await db.upkeep.run<{ folded: number }>(FOLD);
  return row?.folded === BATCH;
}

const UNREAD: Record<string, string> = {
  count_totals: 'queued = 0 AND processing = 0 AND dead = 0 AND awaiting_retry = 0 AND deferred = 0 AND unretried = 0',
  agent_totals: 'queued = 0 AND awaiting_retry = 0',
  due_totals: 'jobs = 0',
  activity_totals: "minute < now() - interval '61 minutes'",
  wait_totals: "minute < now() - interval '17 minutes'",
  trend_totals: "slice < now() - interval '4 minutes'",
};

/** Removes the totals that are zero, or older than any read looks. */
export async function sweepTotals(db: Database): Promise<void> {
  await db.upkeep.run(
    ...Object.entries(UNREAD).map(
      ([table, isUnread]) =>
        sql`DELETE FROM ${sql.raw(`workqueue.${table}`)} WHERE ${HAS_LOCK} AND ${sql.raw(isUnread)}`,
    ),
  );
}
