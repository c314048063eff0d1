// Changes made straight in the tables, which stand in for what would take long or be hard to bring about.

const STATE_COLUMNS = `id, enqueued_at, run_at, attempts, failures, rescues, workspace_id, type, agent, rank, max_attempts,
  incident_id, workflow_id, failed_at, last_error, signature, pattern`;

/** Moves every time of these jobs into the past. */
export function age(sql, jobIds, interval) {
  const back = (table, ...columns) => `${table} AS (
    UPDATE workqueue.${table} SET ${['enqueued_at', ...columns].map((column) => `${column} = ${column} - $2::interval`)}
    WHERE id = ANY($1::bigint[]))`;
  return sql.unsafe(
    `WITH ${back('jobs')}, ${back('queued_jobs', 'run_at', 'failed_at')}, ${back('processing_jobs', 'run_at', 'failed_at')},
      ${back('dead_jobs', 'run_at', 'failed_at')}, ${back('finished_jobs', 'run_at', 'failed_at', 'finished_at')} SELECT`,
    [jobIds, interval],
  );
}

/** Gives a queued job to a worker under a claim that has just expired. */
export function abandon(sql, jobId, workerId) {
  return sql.unsafe(
    `WITH job AS (DELETE FROM workqueue.queued_jobs WHERE id = $1 RETURNING *)
    INSERT INTO workqueue.processing_jobs (${STATE_COLUMNS}, started_at, lease_ends_at, token, worker_id, worker_agent, is_aborted)
    SELECT ${STATE_COLUMNS.replace('attempts', 'attempts + 1')}, now(), now(), gen_random_uuid(), $2, 'default', false FROM job`,
    [jobId, workerId],
  );
}

export function complete(sql, jobId) {
  return sql.unsafe(
    `WITH job AS (DELETE FROM workqueue.processing_jobs WHERE id = $1 RETURNING *)
    INSERT INTO workqueue.finished_jobs (${STATE_COLUMNS}, finished_at, is_cancelled) SELECT ${STATE_COLUMNS}, now(), false FROM job`,
    [jobId],
  );
}
