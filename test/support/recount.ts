const STATE_TABLES = ['queued_jobs', 'processing_jobs', 'dead_jobs', 'finished_jobs'];
export const RECOUNTED = [
  'queued',
  'awaiting_retry',
  'scheduled',
  'dead',
  'unretried',
  'completed',
  'cancelled',
  'postponed',
];
const COUNTERS = `ARRAY[${RECOUNTED}]`;
const lane = (assigned) => `ARRAY[workspace_id, type, ${assigned}::text, rank::text]`;

/** Every job with its state, as SQL to select from. */
export const ALL_JOBS = `(
  SELECT id, 'queued' AS state, attempts FROM workqueue.queued_jobs
  UNION ALL SELECT id, 'processing', attempts FROM workqueue.processing_jobs
  UNION ALL SELECT id, 'dead', attempts FROM workqueue.dead_jobs
  UNION ALL SELECT id, CASE WHEN is_cancelled THEN 'cancelled' ELSE 'completed' END, attempts FROM workqueue.finished_jobs
) all_jobs`;

/**
 * What is wrong with the tables, in one snapshot: kept counts that differ from a recount, jobs that come before their lane's
 * start or are not in exactly one state, and unique keys that are held or free when they should not be.
 */
export function miscounts(sql) {
  return sql
    .unsafe(`
    WITH failed AS (
      SELECT workspace_id, false AS is_retrying, signature, incident_id FROM workqueue.dead_jobs
      UNION ALL SELECT workspace_id, true, signature, incident_id FROM workqueue.queued_jobs WHERE failures > 0
    ),
    starts AS (
      SELECT key, min(first_run_at) AS run_at, min(first_processing_id) AS id, bool_or(may_lag) AS may_lag FROM (
        SELECT ${lane('assigned')} AS key, first_run_at, first_processing_id, is_start_exact IS NOT TRUE AS may_lag FROM workqueue.job_counts
        UNION ALL SELECT ${lane("(agent <> '')::int")}, first_run_at, first_processing_id, true FROM workqueue.job_count_changes
      ) each GROUP BY key
    ),
    differences (what, key, amounts) AS (
      SELECT 'starts', key, ARRAY[1] FROM (
        SELECT key, run_at, id, true AS is_start, may_lag FROM starts
        UNION ALL SELECT ${lane("(agent <> '')::int")}, run_at, NULL, false, false FROM workqueue.queued_jobs
        UNION ALL SELECT ${lane("(agent <> '')::int")}, NULL, id, false, false FROM workqueue.processing_jobs
      ) each GROUP BY key
      HAVING min(run_at) IS DISTINCT FROM min(run_at) FILTER (WHERE is_start) OR min(id) IS DISTINCT FROM min(id) FILTER (WHERE is_start)
        OR (NOT bool_or(may_lag) AND min(run_at) IS DISTINCT FROM min(run_at) FILTER (WHERE NOT is_start))
      UNION ALL
      SELECT 'states', ARRAY[id::text], ARRAY[-1] FROM workqueue.jobs
      ${STATE_TABLES.map((table) => `UNION ALL SELECT 'states', ARRAY[id::text], ARRAY[1] FROM workqueue.${table}`).join('\n')}
      UNION ALL
      SELECT 'history', ARRAY[job_id::text], ARRAY[1] FROM workqueue.attempts WHERE NOT EXISTS (SELECT FROM workqueue.jobs WHERE id = job_id)
      UNION ALL
      SELECT 'keys', ARRAY[job_id::text, unique_key], ARRAY[1] FROM workqueue.unique_keys
      UNION ALL
      SELECT 'keys', ARRAY[id::text, unique_key], ARRAY[-1] FROM workqueue.jobs JOIN ${ALL_JOBS} USING (id)
      WHERE unique_key IS NOT NULL AND state IN ('queued', 'processing')
      UNION ALL
      SELECT 'counts', ${lane('assigned')}, ${COUNTERS} FROM workqueue.job_counts
      UNION ALL
      SELECT 'counts', ${lane("(agent <> '')::int")}, ${COUNTERS} FROM workqueue.job_count_changes
      UNION ALL
      SELECT 'counts', ${lane("(agent <> '')::int")}, ARRAY[-1, -(last_error IS NOT NULL)::int, -(NOT is_ready)::int, 0, 0, 0, 0, -(is_postponed AND NOT is_ready)::int] FROM workqueue.queued_jobs
      UNION ALL
      SELECT 'counts', ${lane("(agent <> '')::int")}, ARRAY[0, 0, 0, -1, -(retried_at IS NULL)::int] FROM workqueue.dead_jobs
      UNION ALL
      SELECT 'counts', ${lane("(agent <> '')::int")}, ARRAY[0, 0, 0, 0, 0, is_cancelled::int - 1, -is_cancelled::int] FROM workqueue.finished_jobs
      UNION ALL
      SELECT 'agents', ${lane('agent')}, ARRAY[queued, awaiting_retry] FROM workqueue.agent_counts
      UNION ALL
      SELECT 'agents', ${lane('agent')}, ARRAY[queued, awaiting_retry] FROM workqueue.job_count_changes WHERE agent <> ''
      UNION ALL
      SELECT 'agents', ${lane('agent')}, ARRAY[-1, -(last_error IS NOT NULL)::int] FROM workqueue.queued_jobs WHERE agent <> ''
      UNION ALL
      SELECT 'due', ARRAY[workspace_id, type, minute::text], ARRAY[jobs]
      FROM (TABLE workqueue.due_counts UNION ALL TABLE workqueue.due_count_changes) due
      UNION ALL
      SELECT 'due', ARRAY[workspace_id, type, date_trunc('minute', run_at)::text], ARRAY[-1] FROM workqueue.queued_jobs WHERE NOT is_ready
      UNION ALL
      SELECT 'groups', ARRAY[workspace_id, is_retrying::text, signature], ARRAY[jobs, incidents] FROM workqueue.failure_groups
      UNION ALL
      SELECT 'groups', ARRAY[workspace_id, is_retrying::text, signature], ARRAY[jobs] FROM workqueue.failure_group_changes
      UNION ALL
      SELECT 'groups', ARRAY[workspace_id, is_retrying::text, signature], ARRAY[-1] FROM failed
      UNION ALL
      SELECT 'groups', ARRAY[workspace_id, is_retrying::text, signature], ARRAY[0, -1] FROM workqueue.affected_incidents WHERE jobs > 0
      UNION ALL
      SELECT 'incidents', ARRAY[workspace_id, is_retrying::text, signature, incident_id], ARRAY[jobs] FROM workqueue.affected_incidents
      UNION ALL
      SELECT 'incidents', ARRAY[workspace_id, is_retrying::text, signature, incident_id], ARRAY[jobs]
      FROM workqueue.failure_group_changes WHERE incident_id IS NOT NULL
      UNION ALL
      SELECT 'incidents', ARRAY[workspace_id, is_retrying::text, signature, incident_id], ARRAY[-1] FROM failed WHERE incident_id IS NOT NULL
    )
    SELECT what, key, place::int, sum(amount)::int AS off FROM differences, unnest(amounts) WITH ORDINALITY AS each (amount, place)
    GROUP BY what, key, place HAVING sum(amount) <> 0`)
    .then((rows) => [...rows]);
}
