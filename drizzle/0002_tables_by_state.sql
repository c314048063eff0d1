-- Progress: Waiting for the queue's tables to be free.
-- Oldest version that may run beside this: 3
-- Every lock is taken now. Giving up quickly and trying again cannot deadlock, and holds up nobody for long.
DO $$
DECLARE
  usual_timeout text := current_setting('lock_timeout');
  gives_up_at timestamptz := clock_timestamp() + interval '1 minute';
BEGIN
  PERFORM set_config('lock_timeout', '100ms', true);
  LOOP
    BEGIN
      LOCK workqueue.jobs, workqueue.schedules, workqueue.workers, workqueue.death_notices, workqueue.failure_groups,
        workqueue.failure_incidents, workqueue.count_changes, workqueue.count_totals, workqueue.agent_totals,
        workqueue.activity_totals, workqueue.wait_totals, workqueue.trend_totals, workqueue.due_changes, workqueue.due_totals;
      EXIT;
    EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
      IF clock_timestamp() > gives_up_at THEN
        RAISE 'The tables of workqueue stayed in use for a minute, so nothing was migrated. Stop the processes and transactions that use them, and migrate again.';
      END IF;
      PERFORM pg_sleep(0.1);
    END;
  END LOOP;
  PERFORM set_config('lock_timeout', usual_timeout, true);
END
$$;
SET LOCAL work_mem = '64MB';
SET LOCAL maintenance_work_mem = '256MB';
SET LOCAL jit = off;

ALTER TABLE workqueue.migrations ADD oldest_version integer;

DROP FUNCTION workqueue.count_insert, workqueue.count_update, workqueue.count_delete, workqueue.count_truncate CASCADE;
-- These are counted again from the jobs.
DROP TABLE workqueue.failure_groups, workqueue.failure_incidents, workqueue.count_totals, workqueue.agent_totals,
  workqueue.due_changes, workqueue.due_totals;

CREATE TABLE "workqueue"."attempts" (
	"job_id" bigint NOT NULL,
	"number" integer NOT NULL,
	"workspace_id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"started_at" timestamp with time zone NOT NULL,
	"ended_at" timestamp with time zone NOT NULL,
	"outcome" text NOT NULL,
	"worker_agent" text COLLATE "C" NOT NULL,
	"error" text,
	CONSTRAINT "attempts_pkey" PRIMARY KEY("job_id","number")
);
CREATE TABLE "workqueue"."activity_counts" (
	"workspace_id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"minute" timestamp with time zone NOT NULL,
	"enqueues" integer DEFAULT 0 NOT NULL,
	"completions" integer DEFAULT 0 NOT NULL,
	"failed_attempts" integer DEFAULT 0 NOT NULL,
	"deaths" integer DEFAULT 0 NOT NULL,
	CONSTRAINT "activity_counts_pkey" PRIMARY KEY("workspace_id","minute","type")
);
CREATE TABLE "workqueue"."agent_counts" (
	"workspace_id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"agent" text COLLATE "C" NOT NULL,
	"rank" smallint NOT NULL,
	"queued" integer DEFAULT 0 NOT NULL,
	"awaiting_retry" integer DEFAULT 0 NOT NULL,
	CONSTRAINT "agent_counts_pkey" PRIMARY KEY("workspace_id","agent","type","rank")
);
CREATE TABLE "workqueue"."due_count_changes" (
	"workspace_id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"minute" timestamp with time zone NOT NULL,
	"jobs" integer DEFAULT 0 NOT NULL
);
CREATE TABLE "workqueue"."due_counts" (
	"workspace_id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"minute" timestamp with time zone NOT NULL,
	"jobs" integer DEFAULT 0 NOT NULL,
	CONSTRAINT "due_counts_pkey" PRIMARY KEY("workspace_id","type","minute")
);
CREATE TABLE "workqueue"."job_count_changes" (
	"at" timestamp with time zone NOT NULL,
	"workspace_id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"agent" text COLLATE "C" NOT NULL,
	"rank" smallint NOT NULL,
	"queued" integer DEFAULT 0 NOT NULL,
	"awaiting_retry" integer DEFAULT 0 NOT NULL,
	"scheduled" integer DEFAULT 0 NOT NULL,
	"dead" integer DEFAULT 0 NOT NULL,
	"unretried" integer DEFAULT 0 NOT NULL,
	"completed" integer DEFAULT 0 NOT NULL,
	"cancelled" integer DEFAULT 0 NOT NULL,
	"postponed" integer DEFAULT 0 NOT NULL,
	"enqueues" integer DEFAULT 0 NOT NULL,
	"completions" integer DEFAULT 0 NOT NULL,
	"failed_attempts" integer DEFAULT 0 NOT NULL,
	"deaths" integer DEFAULT 0 NOT NULL,
	"waits" smallint[],
	"first_run_at" timestamp with time zone,
	"first_processing_id" bigint
);
CREATE TABLE "workqueue"."job_counts" (
	"workspace_id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"assigned" integer NOT NULL,
	"rank" smallint NOT NULL,
	"queued" integer DEFAULT 0 NOT NULL,
	"awaiting_retry" integer DEFAULT 0 NOT NULL,
	"scheduled" integer DEFAULT 0 NOT NULL,
	"dead" integer DEFAULT 0 NOT NULL,
	"unretried" integer DEFAULT 0 NOT NULL,
	"completed" integer DEFAULT 0 NOT NULL,
	"cancelled" integer DEFAULT 0 NOT NULL,
	"postponed" integer DEFAULT 0 NOT NULL,
	"first_run_at" timestamp with time zone,
	"first_processing_id" bigint,
	"is_start_exact" boolean,
	CONSTRAINT "job_counts_pkey" PRIMARY KEY("workspace_id","type","assigned","rank")
);
CREATE TABLE "workqueue"."trend_counts" (
	"workspace_id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"slice" timestamp with time zone NOT NULL,
	"first_at" timestamp with time zone NOT NULL,
	"queued" integer DEFAULT 0 NOT NULL,
	CONSTRAINT "trend_counts_pkey" PRIMARY KEY("workspace_id","type","slice")
);
CREATE TABLE "workqueue"."wait_counts" (
	"workspace_id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"minute" timestamp with time zone NOT NULL,
	"bucket" smallint NOT NULL,
	"jobs" integer DEFAULT 0 NOT NULL,
	CONSTRAINT "wait_counts_pkey" PRIMARY KEY("workspace_id","minute","type","bucket")
);
CREATE TABLE "workqueue"."dead_job_outbox" (
	"job_id" bigint PRIMARY KEY NOT NULL,
	"due_at" timestamp with time zone NOT NULL,
	"tries" integer DEFAULT 0 NOT NULL
);
CREATE TABLE "workqueue"."dead_jobs" (
	"id" bigint NOT NULL,
	"enqueued_at" timestamp with time zone NOT NULL,
	"run_at" timestamp with time zone NOT NULL,
	"attempts" integer NOT NULL,
	"failures" integer NOT NULL,
	"rescues" smallint NOT NULL,
	"workspace_id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"agent" text COLLATE "C" NOT NULL,
	"rank" smallint NOT NULL,
	"max_attempts" integer NOT NULL,
	"incident_id" text COLLATE "C",
	"workflow_id" text COLLATE "C",
	"failed_at" timestamp with time zone NOT NULL,
	"last_error" text NOT NULL,
	"signature" text COLLATE "C" NOT NULL,
	"pattern" text NOT NULL,
	"description" text,
	"retry_job_id" bigint,
	"retried_by" text,
	"retried_at" timestamp with time zone
);
CREATE TABLE "workqueue"."affected_incidents" (
	"workspace_id" text COLLATE "C" NOT NULL,
	"is_retrying" boolean NOT NULL,
	"signature" text COLLATE "C" NOT NULL,
	"incident_id" text COLLATE "C" NOT NULL,
	"jobs" integer DEFAULT 0 NOT NULL,
	"last_failed_at" timestamp with time zone NOT NULL,
	CONSTRAINT "affected_incidents_pkey" PRIMARY KEY("workspace_id","is_retrying","signature","incident_id")
);
CREATE TABLE "workqueue"."failure_group_changes" (
	"workspace_id" text COLLATE "C" NOT NULL,
	"is_retrying" boolean NOT NULL,
	"signature" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"incident_id" text COLLATE "C",
	"jobs" integer DEFAULT 0 NOT NULL,
	"last_failed_at" timestamp with time zone NOT NULL
);
CREATE TABLE "workqueue"."failure_groups" (
	"workspace_id" text COLLATE "C" NOT NULL,
	"is_retrying" boolean NOT NULL,
	"signature" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"jobs" integer DEFAULT 0 NOT NULL,
	"incidents" integer DEFAULT 0 NOT NULL,
	CONSTRAINT "failure_groups_pkey" PRIMARY KEY("workspace_id","is_retrying","signature")
);
CREATE TABLE "workqueue"."finished_jobs" (
	"id" bigint NOT NULL,
	"enqueued_at" timestamp with time zone NOT NULL,
	"run_at" timestamp with time zone NOT NULL,
	"attempts" integer NOT NULL,
	"failures" integer NOT NULL,
	"rescues" smallint NOT NULL,
	"workspace_id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"agent" text COLLATE "C" NOT NULL,
	"rank" smallint NOT NULL,
	"max_attempts" integer NOT NULL,
	"incident_id" text COLLATE "C",
	"workflow_id" text COLLATE "C",
	"failed_at" timestamp with time zone,
	"last_error" text,
	"signature" text COLLATE "C",
	"pattern" text,
	"finished_at" timestamp with time zone NOT NULL,
	"is_cancelled" boolean NOT NULL,
	"cancel_id" text COLLATE "C",
	"is_postponed" boolean DEFAULT false NOT NULL,
	"started_at" timestamp with time zone,
	"worker_agent" text COLLATE "C"
);
CREATE TABLE "workqueue"."pauses" (
	"workspace_id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"reason" text,
	"since" timestamp with time zone NOT NULL,
	"until" timestamp with time zone,
	CONSTRAINT "pauses_pkey" PRIMARY KEY("workspace_id","type")
);
CREATE TABLE "workqueue"."processing_jobs" (
	"id" bigint PRIMARY KEY NOT NULL,
	"enqueued_at" timestamp with time zone NOT NULL,
	"run_at" timestamp with time zone NOT NULL,
	"attempts" integer NOT NULL,
	"failures" integer NOT NULL,
	"rescues" smallint NOT NULL,
	"workspace_id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"agent" text COLLATE "C" NOT NULL,
	"rank" smallint NOT NULL,
	"max_attempts" integer NOT NULL,
	"incident_id" text COLLATE "C",
	"workflow_id" text COLLATE "C",
	"failed_at" timestamp with time zone,
	"last_error" text,
	"signature" text COLLATE "C",
	"pattern" text,
	"started_at" timestamp with time zone NOT NULL,
	"lease_ends_at" timestamp with time zone NOT NULL,
	"token" uuid NOT NULL,
	"worker_id" text COLLATE "C" NOT NULL,
	"worker_agent" text COLLATE "C" NOT NULL,
	"is_aborted" boolean NOT NULL,
	"progress" text
);
CREATE TABLE "workqueue"."queued_jobs" (
	"id" bigint NOT NULL,
	"enqueued_at" timestamp with time zone NOT NULL,
	"run_at" timestamp with time zone NOT NULL,
	"attempts" integer NOT NULL,
	"failures" integer NOT NULL,
	"rescues" smallint NOT NULL,
	"workspace_id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"agent" text COLLATE "C" NOT NULL,
	"rank" smallint NOT NULL,
	"max_attempts" integer NOT NULL,
	"incident_id" text COLLATE "C",
	"workflow_id" text COLLATE "C",
	"failed_at" timestamp with time zone,
	"last_error" text,
	"signature" text COLLATE "C",
	"pattern" text,
	"is_ready" boolean NOT NULL,
	"description" text,
	"is_postponed" boolean NOT NULL,
	CONSTRAINT "queued_jobs_can_run" CHECK (rank = ANY('{40,30,20,10}') AND attempts < max_attempts)
);
CREATE TABLE "workqueue"."settings" (
	"name" text COLLATE "C" PRIMARY KEY NOT NULL,
	"value" double precision NOT NULL
);
CREATE TABLE "workqueue"."limited_starts" (
	"type" text COLLATE "C" NOT NULL,
	"at" timestamp with time zone NOT NULL,
	"starts" integer NOT NULL,
	"starts_so_far" bigint NOT NULL,
	CONSTRAINT "limited_starts_pkey" PRIMARY KEY("type","at")
);
CREATE TABLE "workqueue"."type_limits" (
	"type" text COLLATE "C" PRIMARY KEY NOT NULL,
	"max_running" integer,
	"max_running_per_workspace" integer,
	"rate_starts" integer,
	"rate_per_ms" double precision
);
CREATE TABLE "workqueue"."unique_keys" (
	"workspace_id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"unique_key" text COLLATE "C" NOT NULL,
	"job_id" bigint NOT NULL,
	CONSTRAINT "unique_keys_pkey" PRIMARY KEY("workspace_id","type","unique_key")
);
--> statement-breakpoint
-- Progress: Grouping the stored errors by cause.
CREATE TEMPORARY TABLE errors ON COMMIT DROP AS
  SELECT (row_number() OVER ())::int AS number, type, error
  FROM (SELECT DISTINCT type, last_error COLLATE "C" AS error FROM workqueue.jobs WHERE last_error IS NOT NULL) distinct_errors;
CREATE TEMPORARY TABLE causes (number int, signature text, pattern text) ON COMMIT DROP;
DECLARE errors_to_group NO SCROLL CURSOR FOR SELECT number, type, error FROM pg_temp.errors;
--> statement-breakpoint
-- Here the package fills the table "causes", with a row for each of errors_to_group.
CLOSE errors_to_group;
ANALYZE pg_temp.errors, pg_temp.causes;

-- Version 2 kept no time for a failure that was not the last. It was before the job's next run, and before now.
CREATE TEMPORARY VIEW old_jobs AS
  SELECT job.id, job.state, job.enqueued_at, job.run_at, job.attempts, job.failures, job.workspace_id, job.type, job.agent,
    job.priority, job.max_attempts, job.incident_id, job.workflow_id, job.description, job.last_error, job.worker_id,
    job.started_at, job.lease_ends_at, job.finished_at, job.retry_job_id, job.retried_by, job.retried_at,
    cause.signature, cause.pattern,
    CASE WHEN job.state = 'dead' THEN job.finished_at WHEN job.failures > 0 THEN least(job.run_at, job.finished_at, now()) END AS failed_at
  FROM workqueue.jobs job
  LEFT JOIN (pg_temp.errors JOIN pg_temp.causes USING (number)) cause ON cause.type = job.type AND cause.error = job.last_error;
--> statement-breakpoint
-- Progress: Moving the queued and processing jobs.
INSERT INTO workqueue.queued_jobs
  SELECT id, enqueued_at, run_at, attempts, failures, 0, workspace_id, type, agent, priority, max_attempts, incident_id, workflow_id,
    failed_at, last_error, signature, pattern, run_at <= now(), description, false
  FROM pg_temp.old_jobs WHERE state = 'queued';

-- No worker has these tokens, so each job is rescued when the lease that it had ends.
INSERT INTO workqueue.processing_jobs
  SELECT job.id, enqueued_at, run_at, attempts, failures, 0, job.workspace_id, type, job.agent, priority, max_attempts, incident_id,
    workflow_id, failed_at, last_error, signature, pattern, job.started_at, greatest(job.lease_ends_at, worker.lease_ends_at),
    gen_random_uuid(), worker_id, coalesce(worker.agent, ''), false, NULL
  FROM pg_temp.old_jobs job LEFT JOIN workqueue.workers worker ON worker.id = job.worker_id WHERE state = 'processing';
DELETE FROM workqueue.workers;
ALTER TABLE workqueue.workers ADD pending_token uuid;

INSERT INTO workqueue.unique_keys
  SELECT workspace_id, type, unique_key, id FROM workqueue.jobs WHERE unique_key IS NOT NULL AND state <= 'processing';
--> statement-breakpoint
-- Progress: Moving the dead and finished jobs.
INSERT INTO workqueue.dead_jobs
  SELECT id, enqueued_at, run_at, attempts, failures, 0, workspace_id, type, agent, priority, max_attempts, incident_id, workflow_id,
    failed_at, last_error, signature, pattern, description, retry_job_id, retried_by, retried_at
  FROM pg_temp.old_jobs WHERE state = 'dead';

INSERT INTO workqueue.finished_jobs
  SELECT id, enqueued_at, run_at, attempts, failures, 0, workspace_id, type, agent, priority, max_attempts, incident_id, workflow_id,
    failed_at, last_error, signature, pattern, finished_at, state = 'cancelled', NULL, false, NULL, NULL
  FROM pg_temp.old_jobs WHERE state IN ('completed', 'cancelled');

INSERT INTO workqueue.dead_job_outbox SELECT job_id, due_at, tries FROM workqueue.death_notices;
DROP VIEW pg_temp.old_jobs;

-- Dropping a column rewrites nothing, so the payloads stay where they are. Its indexes go with it.
ALTER TABLE workqueue.jobs
  DROP state, DROP run_at, DROP attempts, DROP failures, DROP agent, DROP priority, DROP max_attempts, DROP worker_id,
  DROP started_at, DROP lease_ends_at, DROP finished_at, DROP last_error, DROP signature, DROP pattern, DROP retry_job_id,
  DROP retried_by, DROP retried_at, ADD traceparent text;
DROP TYPE workqueue.job_state;

ALTER TABLE workqueue.schedules RENAME priority TO rank;
ALTER TABLE workqueue.schedules ALTER every_ms DROP NOT NULL, ADD cron text, ADD time_zone text;
--> statement-breakpoint
-- Progress: Counting the jobs.
CREATE TEMPORARY TABLE recount ON COMMIT DROP AS
  SELECT workspace_id, type, agent, rank, count(*) AS queued, count(*) FILTER (WHERE failures > 0) AS awaiting_retry,
    count(*) FILTER (WHERE NOT is_ready) AS scheduled, 0 AS dead, 0 AS unretried, 0 AS completed, 0 AS cancelled,
    min(run_at) AS first_run_at, NULL::bigint AS first_processing_id
  FROM workqueue.queued_jobs GROUP BY 1, 2, 3, 4
  UNION ALL
  SELECT workspace_id, type, agent, rank, 0, 0, 0, 0, 0, 0, 0, NULL, min(id) FROM workqueue.processing_jobs GROUP BY 1, 2, 3, 4
  UNION ALL
  SELECT workspace_id, type, agent, rank, 0, 0, 0, count(*), count(*) FILTER (WHERE retry_job_id IS NULL), 0, 0, NULL, NULL
  FROM workqueue.dead_jobs GROUP BY 1, 2, 3, 4
  UNION ALL
  SELECT workspace_id, type, agent, rank, 0, 0, 0, 0, 0, count(*) FILTER (WHERE NOT is_cancelled), count(*) FILTER (WHERE is_cancelled), NULL, NULL
  FROM workqueue.finished_jobs GROUP BY 1, 2, 3, 4;

INSERT INTO workqueue.job_counts
  SELECT workspace_id, type, (agent <> '')::int, rank, sum(queued), sum(awaiting_retry), sum(scheduled), sum(dead), sum(unretried),
    sum(completed), sum(cancelled), 0, min(first_run_at), min(first_processing_id), true
  FROM pg_temp.recount GROUP BY 1, 2, 3, 4;
INSERT INTO workqueue.agent_counts
  SELECT workspace_id, type, agent, rank, queued, awaiting_retry FROM pg_temp.recount WHERE agent <> '' AND queued > 0;
INSERT INTO workqueue.due_counts
  SELECT workspace_id, type, date_bin('1 minute', run_at, 'epoch'), count(*) FROM workqueue.queued_jobs WHERE NOT is_ready GROUP BY 1, 2, 3;

CREATE TEMPORARY TABLE failures ON COMMIT DROP AS
  SELECT workspace_id, is_retrying, signature, type, incident_id, count(*) AS jobs, max(failed_at) AS last_failed_at
  FROM (
    SELECT workspace_id, false AS is_retrying, signature, type, incident_id, failed_at FROM workqueue.dead_jobs
    UNION ALL
    SELECT workspace_id, true, signature, type, incident_id, failed_at FROM workqueue.queued_jobs WHERE signature IS NOT NULL
  ) failed
  GROUP BY 1, 2, 3, 4, 5;

INSERT INTO workqueue.failure_groups
  SELECT workspace_id, is_retrying, signature, type, sum(jobs), count(incident_id) FROM pg_temp.failures GROUP BY 1, 2, 3, 4;
INSERT INTO workqueue.affected_incidents
  SELECT workspace_id, is_retrying, signature, incident_id, jobs, last_failed_at FROM pg_temp.failures WHERE incident_id IS NOT NULL;

-- What has happened lately cannot be counted again, so it is carried over, with the changes that were not yet rolled up.
INSERT INTO workqueue.activity_counts
  SELECT workspace_id, type, minute, sum(enqueued), sum(completed), sum(failed_attempts), sum(died)
  FROM (
    SELECT workspace_id, type, minute, enqueued, completed, failed_attempts, died FROM workqueue.activity_totals
    UNION ALL
    SELECT workspace_id, type, date_bin('1 minute', at, 'epoch'), enqueued, completed, failed_attempts, died FROM workqueue.count_changes
  ) activity
  GROUP BY 1, 2, 3;
INSERT INTO workqueue.wait_counts
  SELECT workspace_id, type, minute, bucket, sum(jobs)
  FROM (
    SELECT workspace_id, type, minute, bucket, jobs FROM workqueue.wait_totals
    UNION ALL
    SELECT workspace_id, type, date_bin('1 minute', at, 'epoch'), unnest(waits), 1 FROM workqueue.count_changes
  ) waits
  GROUP BY 1, 2, 3, 4;
INSERT INTO workqueue.trend_counts
  SELECT workspace_id, type, slice, min(first_at), sum(queued)
  FROM (
    SELECT workspace_id, type, slice, first_at, queued FROM workqueue.trend_totals
    UNION ALL
    SELECT workspace_id, type, date_bin('5 seconds', at, 'epoch'), at, queued FROM workqueue.count_changes WHERE queued <> 0
  ) trend
  GROUP BY 1, 2, 3;

DROP TABLE workqueue.death_notices, workqueue.count_changes, workqueue.activity_totals, workqueue.wait_totals, workqueue.trend_totals;
--> statement-breakpoint
-- Progress: Building the indexes.
ALTER TABLE "workqueue"."dead_jobs" ADD PRIMARY KEY ("id");
ALTER TABLE "workqueue"."finished_jobs" ADD PRIMARY KEY ("id");
ALTER TABLE "workqueue"."queued_jobs" ADD PRIMARY KEY ("id");
CREATE INDEX "attempts_latest" ON "workqueue"."attempts" USING btree ("workspace_id","type","ended_at","job_id") WHERE outcome IN ('failed', 'rescued', 'postponed');
CREATE INDEX "due_count_changes_by_type" ON "workqueue"."due_count_changes" USING btree ("workspace_id","type","minute");
CREATE INDEX "due_counts_emptied" ON "workqueue"."due_counts" USING btree ("jobs") WHERE jobs = 0;
CREATE INDEX "job_count_changes_by_workspace" ON "workqueue"."job_count_changes" USING btree ("workspace_id");
CREATE INDEX "dead_job_outbox_due" ON "workqueue"."dead_job_outbox" USING btree ("due_at");
CREATE INDEX "dead_jobs_by_workspace" ON "workqueue"."dead_jobs" USING btree ("workspace_id","failed_at","id") WHERE attempts <> -1;
CREATE INDEX "dead_jobs_by_type" ON "workqueue"."dead_jobs" USING btree ("workspace_id","type","failed_at","id") WHERE attempts <> -2;
CREATE INDEX "dead_jobs_by_signature" ON "workqueue"."dead_jobs" USING btree ("workspace_id","signature","failed_at","id") WHERE attempts <> -3;
CREATE INDEX "dead_jobs_by_incident" ON "workqueue"."dead_jobs" USING btree ("workspace_id","incident_id","failed_at","id") WHERE incident_id IS NOT NULL AND attempts <> -4;
CREATE INDEX "dead_jobs_by_workflow" ON "workqueue"."dead_jobs" USING btree ("workspace_id","workflow_id","failed_at","id") WHERE workflow_id IS NOT NULL AND attempts <> -5;
CREATE INDEX "dead_jobs_retried" ON "workqueue"."dead_jobs" USING btree ("workspace_id","failed_at","id") WHERE retry_job_id IS NOT NULL AND attempts <> -6;
CREATE INDEX "dead_jobs_by_age" ON "workqueue"."dead_jobs" USING btree ("failed_at") WHERE attempts <> -7;
CREATE INDEX "affected_incidents_recent" ON "workqueue"."affected_incidents" USING btree ("workspace_id","is_retrying","signature","last_failed_at","incident_id") WHERE jobs <> -1;
CREATE INDEX "affected_incidents_emptied" ON "workqueue"."affected_incidents" USING btree ("jobs") WHERE jobs = 0;
CREATE INDEX "failure_group_changes_by_group" ON "workqueue"."failure_group_changes" USING btree ("workspace_id","is_retrying","signature");
CREATE INDEX "failure_groups_by_size" ON "workqueue"."failure_groups" USING btree ("workspace_id","is_retrying","jobs","signature") WHERE jobs <> -1;
CREATE INDEX "failure_groups_by_type" ON "workqueue"."failure_groups" USING btree ("workspace_id","is_retrying","type","jobs","signature") WHERE jobs <> -2;
CREATE INDEX "failure_groups_emptied" ON "workqueue"."failure_groups" USING btree ("jobs") WHERE jobs = 0;
CREATE INDEX "finished_jobs_by_type" ON "workqueue"."finished_jobs" USING btree ("workspace_id","type","is_cancelled","finished_at","id") WHERE attempts <> -1;
CREATE INDEX "finished_jobs_by_incident" ON "workqueue"."finished_jobs" USING btree ("workspace_id","incident_id","finished_at","id") WHERE incident_id IS NOT NULL AND attempts <> -2;
CREATE INDEX "finished_jobs_by_workflow" ON "workqueue"."finished_jobs" USING btree ("workspace_id","workflow_id","finished_at","id") WHERE workflow_id IS NOT NULL AND attempts <> -3;
CREATE INDEX "finished_jobs_by_age" ON "workqueue"."finished_jobs" USING btree ("finished_at") WHERE attempts <> -4;
CREATE INDEX "processing_jobs_by_workspace" ON "workqueue"."processing_jobs" USING btree ("workspace_id","type",(id >> 8)) WHERE attempts <> -1;
CREATE INDEX "queued_jobs_ready" ON "workqueue"."queued_jobs" USING btree ("type","agent","rank","workspace_id","run_at","id") WHERE is_ready AND attempts <> -1;
CREATE INDEX "queued_jobs_scheduled" ON "workqueue"."queued_jobs" USING btree ("type","rank","run_at") WHERE NOT is_ready AND attempts <> -2;
CREATE INDEX "queued_jobs_backlog" ON "workqueue"."queued_jobs" USING btree ("workspace_id","type",((agent <> '')::int),"rank","run_at","id") WHERE attempts <> -3;
CREATE INDEX "queued_jobs_assigned" ON "workqueue"."queued_jobs" USING btree ("workspace_id","agent","type","rank","run_at","id") WHERE agent <> '' AND attempts <> -4;
CREATE INDEX "queued_jobs_awaiting_retry" ON "workqueue"."queued_jobs" USING btree ("workspace_id","type","rank","run_at","id") WHERE failures > 0 AND attempts <> -5;
CREATE INDEX "queued_jobs_by_incident" ON "workqueue"."queued_jobs" USING btree ("workspace_id","incident_id","rank","run_at","id") WHERE incident_id IS NOT NULL AND attempts <> -6;
CREATE INDEX "queued_jobs_by_workflow" ON "workqueue"."queued_jobs" USING btree ("workspace_id","workflow_id","rank","run_at","id") WHERE workflow_id IS NOT NULL AND attempts <> -7;
CREATE INDEX "queued_jobs_by_signature" ON "workqueue"."queued_jobs" USING btree ("workspace_id","signature","rank","run_at","id") WHERE signature IS NOT NULL AND attempts <> -8;
CREATE INDEX "queued_jobs_by_failure" ON "workqueue"."queued_jobs" USING btree ("workspace_id","signature","failed_at") WHERE signature IS NOT NULL AND attempts <> -9;
CREATE UNIQUE INDEX "unique_keys_by_job" ON "workqueue"."unique_keys" USING btree ("job_id");
--> statement-breakpoint
-- From src/db/schema/triggers.ts, by "npm run triggers".
CREATE OR REPLACE FUNCTION workqueue.count_queued_jobs_insert() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  has_scheduled boolean;
  has_failed boolean;
BEGIN
  WITH appended AS (INSERT INTO "workqueue"."job_count_changes" (at, workspace_id, type, agent, rank, queued, awaiting_retry, scheduled, dead, unretried, completed, cancelled, postponed, enqueues, completions, failed_attempts, deaths, waits, first_run_at, first_processing_id)
  SELECT statement_timestamp(), moved.workspace_id, moved.type, moved.agent, moved.rank, sum(sign * (true)::int), sum(sign * (moved.failures > 0)::int), sum(sign * (NOT moved.is_ready)::int), 0, 0, 0, 0, sum(sign * (moved.is_postponed AND NOT moved.is_ready)::int), count(*) FILTER (WHERE moved.enqueued_at = statement_timestamp()), 0, count(*) FILTER (WHERE moved.failed_at = statement_timestamp()), 0, NULL, min(moved.run_at), NULL
  FROM (SELECT 1 AS sign, * FROM added) moved
  GROUP BY moved.workspace_id, moved.type, moved.agent, moved.rank
  RETURNING scheduled, awaiting_retry)
  SELECT bool_or(scheduled <> 0), bool_or(awaiting_retry <> 0) INTO has_scheduled, has_failed FROM appended;
  IF has_scheduled THEN
  INSERT INTO "workqueue"."due_count_changes" (workspace_id, type, minute, jobs)
  SELECT moved.workspace_id, moved.type, date_bin('1 minute', moved.run_at, 'epoch'), sum(sign)
  FROM (SELECT 1 AS sign, * FROM added) moved WHERE NOT moved.is_ready GROUP BY 1, 2, 3 HAVING sum(sign) <> 0;
  END IF;
  IF has_failed THEN
  INSERT INTO "workqueue"."failure_group_changes" (workspace_id, is_retrying, signature, type, incident_id, jobs, last_failed_at)
  SELECT moved.workspace_id, true, moved.signature, moved.type, moved.incident_id, sum(sign), max(moved.failed_at)
  FROM (SELECT 1 AS sign, * FROM added) moved WHERE moved.signature IS NOT NULL
  GROUP BY moved.workspace_id, moved.signature, moved.type, moved.incident_id HAVING sum(sign) <> 0;
  END IF;
  RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER count_queued_jobs_insert AFTER INSERT ON "workqueue"."queued_jobs" REFERENCING NEW TABLE AS added
  FOR EACH STATEMENT EXECUTE FUNCTION workqueue.count_queued_jobs_insert();

CREATE OR REPLACE FUNCTION workqueue.count_queued_jobs_update() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  has_scheduled boolean;
  has_failed boolean;
BEGIN
  WITH appended AS (INSERT INTO "workqueue"."job_count_changes" (at, workspace_id, type, agent, rank, queued, awaiting_retry, scheduled, dead, unretried, completed, cancelled, postponed, enqueues, completions, failed_attempts, deaths, waits, first_run_at, first_processing_id)
  SELECT statement_timestamp(), moved.workspace_id, moved.type, moved.agent, moved.rank, sum(sign * (true)::int), sum(sign * (moved.failures > 0)::int), sum(sign * (NOT moved.is_ready)::int), 0, 0, 0, 0, sum(sign * (moved.is_postponed AND NOT moved.is_ready)::int), 0, 0, 0, 0, NULL, min(moved.run_at), NULL
  FROM (SELECT 1 AS sign, * FROM added UNION ALL SELECT -1, * FROM removed) moved
  GROUP BY moved.workspace_id, moved.type, moved.agent, moved.rank
  RETURNING scheduled, awaiting_retry)
  SELECT count(*) > 0, count(*) > 0 INTO has_scheduled, has_failed FROM appended;
  IF has_scheduled THEN
  INSERT INTO "workqueue"."due_count_changes" (workspace_id, type, minute, jobs)
  SELECT moved.workspace_id, moved.type, date_bin('1 minute', moved.run_at, 'epoch'), sum(sign)
  FROM (SELECT 1 AS sign, * FROM added UNION ALL SELECT -1, * FROM removed) moved WHERE NOT moved.is_ready GROUP BY 1, 2, 3 HAVING sum(sign) <> 0;
  END IF;
  IF has_failed THEN
  INSERT INTO "workqueue"."failure_group_changes" (workspace_id, is_retrying, signature, type, incident_id, jobs, last_failed_at)
  SELECT moved.workspace_id, true, moved.signature, moved.type, moved.incident_id, sum(sign), max(moved.failed_at)
  FROM (SELECT 1 AS sign, * FROM added UNION ALL SELECT -1, * FROM removed) moved WHERE moved.signature IS NOT NULL
  GROUP BY moved.workspace_id, moved.signature, moved.type, moved.incident_id HAVING sum(sign) <> 0;
  END IF;
  RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER count_queued_jobs_update AFTER UPDATE ON "workqueue"."queued_jobs" REFERENCING OLD TABLE AS removed NEW TABLE AS added
  FOR EACH STATEMENT EXECUTE FUNCTION workqueue.count_queued_jobs_update();

CREATE OR REPLACE FUNCTION workqueue.count_queued_jobs_delete() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  has_scheduled boolean;
  has_failed boolean;
BEGIN
  WITH appended AS (INSERT INTO "workqueue"."job_count_changes" (at, workspace_id, type, agent, rank, queued, awaiting_retry, scheduled, dead, unretried, completed, cancelled, postponed, enqueues, completions, failed_attempts, deaths, waits, first_run_at, first_processing_id)
  SELECT statement_timestamp(), moved.workspace_id, moved.type, moved.agent, moved.rank, sum(sign * (true)::int), sum(sign * (moved.failures > 0)::int), sum(sign * (NOT moved.is_ready)::int), 0, 0, 0, 0, sum(sign * (moved.is_postponed AND NOT moved.is_ready)::int), 0, 0, 0, 0, CASE WHEN current_setting('workqueue.is_claiming', true) = 'on' THEN array_agg(floor(ln(greatest(date_part('epoch', statement_timestamp() - moved.run_at), 0.0001)) / ln(1.15::float8))::smallint) END, NULL, min(moved.id)
  FROM (SELECT -1 AS sign, * FROM removed) moved
  GROUP BY moved.workspace_id, moved.type, moved.agent, moved.rank
  RETURNING scheduled, awaiting_retry)
  SELECT bool_or(scheduled <> 0), bool_or(awaiting_retry <> 0) INTO has_scheduled, has_failed FROM appended;
  IF has_scheduled THEN
  INSERT INTO "workqueue"."due_count_changes" (workspace_id, type, minute, jobs)
  SELECT moved.workspace_id, moved.type, date_bin('1 minute', moved.run_at, 'epoch'), sum(sign)
  FROM (SELECT -1 AS sign, * FROM removed) moved WHERE NOT moved.is_ready GROUP BY 1, 2, 3 HAVING sum(sign) <> 0;
  END IF;
  IF has_failed THEN
  INSERT INTO "workqueue"."failure_group_changes" (workspace_id, is_retrying, signature, type, incident_id, jobs, last_failed_at)
  SELECT moved.workspace_id, true, moved.signature, moved.type, moved.incident_id, sum(sign), max(moved.failed_at)
  FROM (SELECT -1 AS sign, * FROM removed) moved WHERE moved.signature IS NOT NULL
  GROUP BY moved.workspace_id, moved.signature, moved.type, moved.incident_id HAVING sum(sign) <> 0;
  END IF;
  RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER count_queued_jobs_delete AFTER DELETE ON "workqueue"."queued_jobs" REFERENCING OLD TABLE AS removed
  FOR EACH STATEMENT EXECUTE FUNCTION workqueue.count_queued_jobs_delete();

CREATE OR REPLACE FUNCTION workqueue.count_dead_jobs_insert() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO "workqueue"."job_count_changes" (at, workspace_id, type, agent, rank, queued, awaiting_retry, scheduled, dead, unretried, completed, cancelled, postponed, enqueues, completions, failed_attempts, deaths, waits, first_run_at, first_processing_id)
  SELECT statement_timestamp(), moved.workspace_id, moved.type, moved.agent, moved.rank, 0, 0, 0, sum(sign * (true)::int), sum(sign * (moved.retry_job_id IS NULL)::int), 0, 0, 0, 0, 0, count(*) FILTER (WHERE moved.failed_at = statement_timestamp()), count(*) FILTER (WHERE moved.failed_at = statement_timestamp()), NULL, NULL, NULL
  FROM (SELECT 1 AS sign, * FROM added) moved
  GROUP BY moved.workspace_id, moved.type, moved.agent, moved.rank;
  INSERT INTO "workqueue"."failure_group_changes" (workspace_id, is_retrying, signature, type, incident_id, jobs, last_failed_at)
  SELECT moved.workspace_id, false, moved.signature, moved.type, moved.incident_id, sum(sign), max(moved.failed_at)
  FROM (SELECT 1 AS sign, * FROM added) moved WHERE moved.signature IS NOT NULL
  GROUP BY moved.workspace_id, moved.signature, moved.type, moved.incident_id HAVING sum(sign) <> 0;
  RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER count_dead_jobs_insert AFTER INSERT ON "workqueue"."dead_jobs" REFERENCING NEW TABLE AS added
  FOR EACH STATEMENT EXECUTE FUNCTION workqueue.count_dead_jobs_insert();

CREATE OR REPLACE FUNCTION workqueue.count_dead_jobs_update() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO "workqueue"."job_count_changes" (at, workspace_id, type, agent, rank, queued, awaiting_retry, scheduled, dead, unretried, completed, cancelled, postponed, enqueues, completions, failed_attempts, deaths, waits, first_run_at, first_processing_id)
  SELECT statement_timestamp(), moved.workspace_id, moved.type, moved.agent, moved.rank, 0, 0, 0, sum(sign * (true)::int), sum(sign * (moved.retry_job_id IS NULL)::int), 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL
  FROM (SELECT 1 AS sign, * FROM added UNION ALL SELECT -1, * FROM removed) moved
  GROUP BY moved.workspace_id, moved.type, moved.agent, moved.rank;
  INSERT INTO "workqueue"."failure_group_changes" (workspace_id, is_retrying, signature, type, incident_id, jobs, last_failed_at)
  SELECT moved.workspace_id, false, moved.signature, moved.type, moved.incident_id, sum(sign), max(moved.failed_at)
  FROM (SELECT 1 AS sign, * FROM added UNION ALL SELECT -1, * FROM removed) moved WHERE moved.signature IS NOT NULL
  GROUP BY moved.workspace_id, moved.signature, moved.type, moved.incident_id HAVING sum(sign) <> 0;
  RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER count_dead_jobs_update AFTER UPDATE ON "workqueue"."dead_jobs" REFERENCING OLD TABLE AS removed NEW TABLE AS added
  FOR EACH STATEMENT EXECUTE FUNCTION workqueue.count_dead_jobs_update();

CREATE OR REPLACE FUNCTION workqueue.count_dead_jobs_delete() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO "workqueue"."job_count_changes" (at, workspace_id, type, agent, rank, queued, awaiting_retry, scheduled, dead, unretried, completed, cancelled, postponed, enqueues, completions, failed_attempts, deaths, waits, first_run_at, first_processing_id)
  SELECT statement_timestamp(), moved.workspace_id, moved.type, moved.agent, moved.rank, 0, 0, 0, sum(sign * (true)::int), sum(sign * (moved.retry_job_id IS NULL)::int), 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL
  FROM (SELECT -1 AS sign, * FROM removed) moved
  GROUP BY moved.workspace_id, moved.type, moved.agent, moved.rank;
  INSERT INTO "workqueue"."failure_group_changes" (workspace_id, is_retrying, signature, type, incident_id, jobs, last_failed_at)
  SELECT moved.workspace_id, false, moved.signature, moved.type, moved.incident_id, sum(sign), max(moved.failed_at)
  FROM (SELECT -1 AS sign, * FROM removed) moved WHERE moved.signature IS NOT NULL
  GROUP BY moved.workspace_id, moved.signature, moved.type, moved.incident_id HAVING sum(sign) <> 0;
  RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER count_dead_jobs_delete AFTER DELETE ON "workqueue"."dead_jobs" REFERENCING OLD TABLE AS removed
  FOR EACH STATEMENT EXECUTE FUNCTION workqueue.count_dead_jobs_delete();

CREATE OR REPLACE FUNCTION workqueue.count_finished_jobs_insert() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO "workqueue"."job_count_changes" (at, workspace_id, type, agent, rank, queued, awaiting_retry, scheduled, dead, unretried, completed, cancelled, postponed, enqueues, completions, failed_attempts, deaths, waits, first_run_at, first_processing_id)
  SELECT statement_timestamp(), moved.workspace_id, moved.type, moved.agent, moved.rank, 0, 0, 0, 0, 0, sum(sign * (NOT moved.is_cancelled)::int), sum(sign * (moved.is_cancelled)::int), 0, 0, count(*) FILTER (WHERE NOT moved.is_cancelled AND moved.finished_at = statement_timestamp()), 0, 0, NULL, NULL, NULL
  FROM (SELECT 1 AS sign, * FROM added) moved
  GROUP BY moved.workspace_id, moved.type, moved.agent, moved.rank;
  RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER count_finished_jobs_insert AFTER INSERT ON "workqueue"."finished_jobs" REFERENCING NEW TABLE AS added
  FOR EACH STATEMENT EXECUTE FUNCTION workqueue.count_finished_jobs_insert();

CREATE OR REPLACE FUNCTION workqueue.count_finished_jobs_update() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO "workqueue"."job_count_changes" (at, workspace_id, type, agent, rank, queued, awaiting_retry, scheduled, dead, unretried, completed, cancelled, postponed, enqueues, completions, failed_attempts, deaths, waits, first_run_at, first_processing_id)
  SELECT statement_timestamp(), moved.workspace_id, moved.type, moved.agent, moved.rank, 0, 0, 0, 0, 0, sum(sign * (NOT moved.is_cancelled)::int), sum(sign * (moved.is_cancelled)::int), 0, 0, 0, 0, 0, NULL, NULL, NULL
  FROM (SELECT 1 AS sign, * FROM added UNION ALL SELECT -1, * FROM removed) moved
  GROUP BY moved.workspace_id, moved.type, moved.agent, moved.rank;
  RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER count_finished_jobs_update AFTER UPDATE ON "workqueue"."finished_jobs" REFERENCING OLD TABLE AS removed NEW TABLE AS added
  FOR EACH STATEMENT EXECUTE FUNCTION workqueue.count_finished_jobs_update();

CREATE OR REPLACE FUNCTION workqueue.count_finished_jobs_delete() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO "workqueue"."job_count_changes" (at, workspace_id, type, agent, rank, queued, awaiting_retry, scheduled, dead, unretried, completed, cancelled, postponed, enqueues, completions, failed_attempts, deaths, waits, first_run_at, first_processing_id)
  SELECT statement_timestamp(), moved.workspace_id, moved.type, moved.agent, moved.rank, 0, 0, 0, 0, 0, sum(sign * (NOT moved.is_cancelled)::int), sum(sign * (moved.is_cancelled)::int), 0, 0, 0, 0, 0, NULL, NULL, NULL
  FROM (SELECT -1 AS sign, * FROM removed) moved
  GROUP BY moved.workspace_id, moved.type, moved.agent, moved.rank;
  RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER count_finished_jobs_delete AFTER DELETE ON "workqueue"."finished_jobs" REFERENCING OLD TABLE AS removed
  FOR EACH STATEMENT EXECUTE FUNCTION workqueue.count_finished_jobs_delete();

CREATE OR REPLACE FUNCTION workqueue.delete_jobs() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
  ids bigint[] := ARRAY(SELECT id FROM removed);
BEGIN
  LOOP
    DELETE FROM "workqueue"."queued_jobs" WHERE id = ANY(ids);
    DELETE FROM "workqueue"."processing_jobs" WHERE id = ANY(ids);
    DELETE FROM "workqueue"."finished_jobs" WHERE id = ANY(ids);
    EXIT WHEN NOT EXISTS (
      SELECT FROM "workqueue"."queued_jobs" WHERE id = ANY(ids)
      UNION ALL SELECT FROM "workqueue"."processing_jobs" WHERE id = ANY(ids)
      UNION ALL SELECT FROM "workqueue"."finished_jobs" WHERE id = ANY(ids)
    );
  END LOOP;
  DELETE FROM "workqueue"."dead_jobs" WHERE id = ANY(ids);
  DELETE FROM "workqueue"."dead_job_outbox" WHERE "workqueue"."dead_job_outbox"."job_id" = ANY(ids);
  DELETE FROM "workqueue"."attempts" WHERE "workqueue"."attempts"."job_id" = ANY(ids);
  DELETE FROM "workqueue"."unique_keys" WHERE "workqueue"."unique_keys"."job_id" = ANY(ids);
  RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER delete_jobs AFTER DELETE ON "workqueue"."jobs" REFERENCING OLD TABLE AS removed
  FOR EACH STATEMENT EXECUTE FUNCTION workqueue.delete_jobs();

CREATE OR REPLACE FUNCTION workqueue.truncate_jobs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM "workqueue"."queued_jobs";
  DELETE FROM "workqueue"."processing_jobs";
  DELETE FROM "workqueue"."finished_jobs";
  DELETE FROM "workqueue"."dead_jobs";
  DELETE FROM "workqueue"."dead_job_outbox";
  DELETE FROM "workqueue"."attempts";
  DELETE FROM "workqueue"."unique_keys";
  DELETE FROM "workqueue"."job_count_changes";
  DELETE FROM "workqueue"."job_counts";
  DELETE FROM "workqueue"."agent_counts";
  DELETE FROM "workqueue"."trend_counts";
  DELETE FROM "workqueue"."due_count_changes";
  DELETE FROM "workqueue"."due_counts";
  DELETE FROM "workqueue"."failure_group_changes";
  DELETE FROM "workqueue"."failure_groups";
  DELETE FROM "workqueue"."affected_incidents";
  RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER truncate_jobs AFTER TRUNCATE ON "workqueue"."jobs"
  FOR EACH STATEMENT EXECUTE FUNCTION workqueue.truncate_jobs();
--> statement-breakpoint
-- Without a replica identity, a publication of all tables would refuse the rollup's deletes.
ALTER TABLE workqueue.job_count_changes REPLICA IDENTITY FULL;
ALTER TABLE workqueue.due_count_changes REPLICA IDENTITY FULL;
ALTER TABLE workqueue.failure_group_changes REPLICA IDENTITY FULL;

-- These tables turn over whatever their size, so vacuum goes by fixed numbers of dead rows.
-- Truncating a table's empty end takes a lock that would stall every enqueue.
ALTER TABLE workqueue.job_count_changes SET (vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
ALTER TABLE workqueue.due_count_changes SET (vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
ALTER TABLE workqueue.failure_group_changes SET (vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
ALTER TABLE workqueue.processing_jobs SET (vacuum_truncate = off, vacuum_index_cleanup = on, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
ALTER TABLE workqueue.unique_keys SET (vacuum_truncate = off);
-- A survey steps over the index entries of jobs that left the queue until vacuum removes them.
ALTER TABLE workqueue.queued_jobs SET (vacuum_truncate = off, vacuum_index_cleanup = on, autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 10000);
ALTER TABLE workqueue.jobs RESET (vacuum_index_cleanup, autovacuum_vacuum_scale_factor, autovacuum_vacuum_threshold);

-- Each new table and function gets the owner of workqueue.jobs, and each role the rights that it has there.
DO $$
DECLARE
  jobs pg_class := (SELECT pg_class FROM pg_class WHERE oid = 'workqueue.jobs'::regclass);
  new_table regclass;
  new_function regprocedure;
  granted record;
BEGIN
  FOR new_table IN
    SELECT oid FROM pg_class
    WHERE relnamespace = jobs.relnamespace AND relkind = 'r' AND relname IN (
      'queued_jobs', 'processing_jobs', 'dead_jobs', 'finished_jobs', 'unique_keys', 'attempts', 'dead_job_outbox', 'pauses',
      'type_limits', 'limited_starts', 'settings', 'job_count_changes', 'job_counts', 'agent_counts', 'activity_counts', 'wait_counts',
      'trend_counts', 'due_count_changes', 'due_counts', 'failure_group_changes', 'failure_groups', 'affected_incidents'
    )
  LOOP
    EXECUTE format('ALTER TABLE %s OWNER TO %s', new_table, jobs.relowner::regrole);
    FOR granted IN SELECT * FROM aclexplode(jobs.relacl) WHERE grantee <> jobs.relowner LOOP
      EXECUTE format(
        'GRANT %s ON %s TO %s %s', granted.privilege_type, new_table,
        CASE granted.grantee WHEN 0 THEN 'PUBLIC' ELSE granted.grantee::regrole::text END,
        CASE WHEN granted.is_grantable THEN 'WITH GRANT OPTION' END
      );
    END LOOP;
  END LOOP;
  FOR new_function IN SELECT oid FROM pg_proc WHERE pronamespace = jobs.relnamespace AND proname ~ '^(count_\w+_jobs_\w+|delete_jobs|truncate_jobs)$' LOOP
    EXECUTE format('ALTER FUNCTION %s OWNER TO %s', new_function, jobs.relowner::regrole);
  END LOOP;
END
$$;
