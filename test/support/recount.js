/** The rows on which the kept counts differ from a recount of the jobs, in one snapshot. */
export function miscounts(sql) {
  return sql
    .unsafe(`
    WITH differences (what, key, amounts) AS (
      SELECT 'counts', ARRAY[workspace_id, type, assigned::text, priority::text], ARRAY[queued, awaiting_retry, deferred, processing, dead, unretried]
      FROM workqueue.count_totals
      UNION ALL
      SELECT 'counts', ARRAY[workspace_id, type, (agent <> '')::int::text, priority::text], ARRAY[queued, awaiting_retry, deferred, processing, dead, unretried]
      FROM workqueue.count_changes
      UNION ALL
      SELECT 'counts', ARRAY[workspace_id, type, (agent <> '')::int::text, priority::text], ARRAY[
        -count(*) FILTER (WHERE state = 'queued'), -count(*) FILTER (WHERE state = 'queued' AND last_error IS NOT NULL),
        -count(*) FILTER (WHERE state = 'queued' AND run_at > enqueued_at), -count(*) FILTER (WHERE state = 'processing'),
        -count(*) FILTER (WHERE state = 'dead'), -count(*) FILTER (WHERE state = 'dead' AND retried_at IS NULL)
      ]::int[] FROM workqueue.jobs GROUP BY workspace_id, type, agent <> '', priority
      UNION ALL
      SELECT 'agents', ARRAY[workspace_id, type, agent, priority::text], ARRAY[queued, awaiting_retry] FROM workqueue.agent_totals
      UNION ALL
      SELECT 'agents', ARRAY[workspace_id, type, agent, priority::text], ARRAY[queued, awaiting_retry] FROM workqueue.count_changes WHERE agent <> ''
      UNION ALL
      SELECT 'agents', ARRAY[workspace_id, type, agent, priority::text], ARRAY[-count(*), -count(last_error)]::int[]
      FROM workqueue.jobs WHERE agent <> '' AND state = 'queued' GROUP BY workspace_id, type, agent, priority
      UNION ALL
      SELECT 'due', ARRAY[workspace_id, type, minute::text], ARRAY[jobs]
      FROM (TABLE workqueue.due_totals UNION ALL TABLE workqueue.due_changes) due
      UNION ALL
      SELECT 'due', ARRAY[workspace_id, type, date_trunc('minute', run_at)::text], ARRAY[-1]
      FROM workqueue.jobs WHERE state = 'queued' AND run_at > enqueued_at
      UNION ALL
      SELECT 'groups', ARRAY[workspace_id, signature], ARRAY[job_count, incident_count, 1] FROM workqueue.failure_groups
      UNION ALL
      SELECT 'groups', ARRAY[workspace_id, signature], ARRAY[-count(*), -count(DISTINCT incident_id), -1]::int[]
      FROM workqueue.jobs WHERE state = 'dead' GROUP BY workspace_id, signature
    )
    SELECT what, key, place::int, sum(amount)::int AS off FROM differences, unnest(amounts) WITH ORDINALITY AS each (amount, place)
    GROUP BY what, key, place HAVING sum(amount) <> 0`)
    .then((rows) => [...rows]);
}
