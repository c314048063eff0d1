-- Every change to a job reaches the counts through one trigger body, whoever makes the change.
-- A trigger names only the transition tables of its own event, so the body is written out for each
-- event over `moved`: the rows as they were (sign -1) and as they are (sign 1).
DO $migration$
DECLARE
  event record;
BEGIN
  FOR event IN SELECT * FROM (VALUES
    ('insert', 'NEW TABLE AS added', 'SELECT 1 AS sign, * FROM added'),
    ('update', 'OLD TABLE AS removed NEW TABLE AS added', 'SELECT 1 AS sign, * FROM added UNION ALL SELECT -1, * FROM removed'),
    ('delete', 'OLD TABLE AS removed', 'SELECT -1 AS sign, * FROM removed')
  ) AS events (name, transitions, moved) LOOP
    EXECUTE format($template$
      CREATE FUNCTION workqueue.count_%1$s() RETURNS trigger LANGUAGE plpgsql AS $body$
      DECLARE
        moves_deferred boolean;
        moves_dead boolean;
      BEGIN
        -- Appended, never updated, so that no writer waits for another.
        WITH appended AS (
          INSERT INTO workqueue.count_changes (
            at, workspace_id, type, agent, priority, queued, awaiting_retry, deferred, processing, dead, unretried,
            enqueued, completed, failed_attempts, died, waits
          )
          SELECT
            statement_timestamp(), workspace_id, type, agent, priority,
            sum(sign * (state = 'queued')::int),
            sum(sign * (state = 'queued' AND failures > 0)::int),
            sum(sign * (state = 'queued' AND run_at > enqueued_at)::int),
            sum(sign * (state = 'processing')::int),
            sum(sign * (state = 'dead')::int),
            sum(sign * (state = 'dead' AND retry_job_id IS NULL)::int),
            CASE WHEN '%1$s' = 'insert' THEN count(*) ELSE 0 END,
            CASE WHEN '%1$s' = 'update' THEN sum(sign * (state = 'completed')::int) ELSE 0 END,
            CASE WHEN '%1$s' = 'update' THEN sum(sign * failures) ELSE 0 END,
            CASE WHEN '%1$s' = 'update' THEN sum(sign * (state = 'dead')::int) ELSE 0 END,
            CASE WHEN '%1$s' = 'update' THEN
              array_agg(floor(ln(greatest(date_part('epoch', started_at - run_at), 0.0001)) / ln(1.15::float8))::smallint)
                FILTER (WHERE started_at >= statement_timestamp() AND sign = 1)
            END
          FROM (%2$s) moved
          GROUP BY workspace_id, type, agent, priority
          RETURNING dead
        )
        SELECT bool_or(dead <> 0), EXISTS (SELECT FROM (%2$s) moved WHERE state = 'queued' AND run_at > enqueued_at)
        INTO moves_dead, moves_deferred FROM appended;

        IF moves_deferred THEN
          INSERT INTO workqueue.due_changes (workspace_id, type, minute, jobs)
          SELECT workspace_id, type, date_bin('1 minute', run_at, 'epoch'), sum(sign)
          FROM (%2$s) moved WHERE state = 'queued' AND run_at > enqueued_at
          GROUP BY 1, 2, 3 HAVING sum(sign) <> 0;
        END IF;

        IF moves_dead THEN
          -- Groups are locked in key order, after the statement's job rows, and guard their incidents' rows.
          INSERT INTO workqueue.failure_groups AS g (workspace_id, signature, type, pattern, job_count)
          SELECT workspace_id, signature, min(type), min(pattern), sum(sign)
          FROM (%2$s) moved WHERE state = 'dead'
          GROUP BY 1, 2 ORDER BY 1, 2
          ON CONFLICT (workspace_id, signature) DO UPDATE SET job_count = g.job_count + excluded.job_count;

          WITH touched AS (
            INSERT INTO workqueue.failure_incidents AS i (workspace_id, signature, incident_id, job_count, last_failed_at)
            SELECT workspace_id, signature, incident_id, sum(sign), max(finished_at)
            FROM (%2$s) moved WHERE state = 'dead' AND incident_id IS NOT NULL
            GROUP BY 1, 2, 3 HAVING sum(sign) <> 0
            ON CONFLICT (workspace_id, signature, incident_id) DO UPDATE
              SET job_count = i.job_count + excluded.job_count, last_failed_at = greatest(i.last_failed_at, excluded.last_failed_at)
            -- xmax is 0 on a row that was inserted, not updated.
            RETURNING workspace_id, signature, CASE WHEN xmax = 0 THEN 1 WHEN job_count = 0 THEN -1 ELSE 0 END AS change
          )
          -- The group always exists. An upsert finds it by its key under any statistics, which a join may not.
          INSERT INTO workqueue.failure_groups AS g (workspace_id, signature, type, pattern, incident_count)
          SELECT workspace_id, signature, '', '', sum(change) FROM touched GROUP BY 1, 2 HAVING sum(change) <> 0
          ON CONFLICT (workspace_id, signature) DO UPDATE SET incident_count = g.incident_count + excluded.incident_count;

          IF '%1$s' = 'delete' THEN
            DELETE FROM workqueue.failure_incidents WHERE job_count = 0;
            DELETE FROM workqueue.failure_groups WHERE job_count = 0;
          END IF;
        END IF;
        RETURN NULL;
      END
      $body$
    $template$, event.name, event.moved);

    EXECUTE format(
      'CREATE TRIGGER count_%1$s AFTER %1$s ON workqueue.jobs REFERENCING %2$s FOR EACH STATEMENT EXECUTE FUNCTION workqueue.count_%1$s()',
      event.name, event.transitions
    );
  END LOOP;
END
$migration$;
--> statement-breakpoint
CREATE FUNCTION workqueue.count_truncate() RETURNS trigger LANGUAGE plpgsql AS $body$
BEGIN
  TRUNCATE workqueue.count_changes, workqueue.count_totals, workqueue.agent_totals, workqueue.trend_totals,
    workqueue.due_changes, workqueue.due_totals, workqueue.failure_groups, workqueue.failure_incidents,
    workqueue.death_notices;
  RETURN NULL;
END
$body$;
--> statement-breakpoint
CREATE TRIGGER count_truncate AFTER TRUNCATE ON workqueue.jobs FOR EACH STATEMENT EXECUTE FUNCTION workqueue.count_truncate();
--> statement-breakpoint
-- These tables turn over whatever their size, so vacuum goes by fixed numbers of dead rows.
-- Truncating a table's empty end takes a lock that would stall every enqueue.
ALTER TABLE workqueue.count_changes SET (vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
--> statement-breakpoint
ALTER TABLE workqueue.due_changes SET (vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
--> statement-breakpoint
-- A claim steps over the index entries of jobs that left the queue until vacuum removes them.
ALTER TABLE workqueue.jobs SET (vacuum_truncate = off, vacuum_index_cleanup = on, autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 10000);
