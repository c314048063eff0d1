import { getTableName, type SQL, sql } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import { SHORTEST_WAIT_SECONDS, WAIT_BUCKET_RATIO } from '../../model/latency.js';
import { IS_CLAIMING } from '../claiming.js';
import { type Columns, columnsOf, insertFrom, sameFor } from '../rows.js';
import { render } from '../statement.js';
import { minuteOf, NOW, secondsSince } from '../time.js';
import { attempts } from './attempts.js';
import { type CountedTable, countedIn } from './counted-jobs.js';
import { dueCountChanges, EVENT_COUNTERS, jobCountChanges, LANE_STARTS, STATE_COUNTERS } from './counts.js';
import { deadJobOutbox } from './dead-job-outbox.js';
import { deadJobs } from './dead-jobs.js';
import { DERIVED_TABLES } from './derived-tables.js';
import { failureGroupChanges } from './failure-groups.js';
import { finishedJobs } from './finished-jobs.js';
import { jobs } from './jobs.js';
import { processingJobs } from './processing-jobs.js';
import { queuedJobs } from './queued-jobs.js';
import { uniqueKeys } from './unique-keys.js';

// The current source of every trigger. `npm run triggers` prints it for a migration, and a test checks that they agree.

type Event = 'insert' | 'update' | 'delete';

/** For each event, its transition tables, and its rows as they are (sign 1) and as they were (sign -1). */
const EVENTS: Record<Event, { referencing: string; moved: SQL }> = {
  insert: { referencing: 'NEW TABLE AS added', moved: sql`(SELECT 1 AS sign, * FROM added) moved` },
  update: {
    referencing: 'OLD TABLE AS removed NEW TABLE AS added',
    moved: sql`(SELECT 1 AS sign, * FROM added UNION ALL SELECT -1, * FROM removed) moved`,
  },
  delete: { referencing: 'OLD TABLE AS removed', moved: sql`(SELECT -1 AS sign, * FROM removed) moved` },
};

/** A plan that is made while a table is small outlives that, so a function that looks rows up is held to indexes. */
const BY_INDEX = ' SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off';

function trigger(
  name: string,
  event: string,
  table: PgTable,
  referencing: string,
  settings: string,
  body: SQL,
): string {
  const transitions = referencing && ` REFERENCING ${referencing}`;
  return `CREATE OR REPLACE FUNCTION workqueue.${name}() RETURNS trigger LANGUAGE plpgsql${settings} AS $$${render(body)}
$$;
CREATE OR REPLACE TRIGGER ${name} AFTER ${event.toUpperCase()} ON ${render(sql`${table}`)}${transitions}
  FOR EACH STATEMENT EXECUTE FUNCTION workqueue.${name}();`;
}

type Counters = Partial<Columns<typeof jobCountChanges>>;

function appendCounts(table: CountedTable, event: Event, counters: Counters): SQL {
  const { workspaceId, type, agent, rank } = columnsOf(table, 'moved');
  const conditions = countedIn(table, 'moved');
  const states = Object.fromEntries(
    Object.entries(conditions).map(([name, isCounted]) => [name, sql`sum(sign * (${isCounted})::int)`]),
  );
  const zeros = sameFor([...STATE_COUNTERS, ...EVENT_COUNTERS], () => sql`0`);
  const nulls = sameFor([...LANE_STARTS, 'waits'], () => sql`NULL`);
  return sql`${insertFrom(jobCountChanges, { at: NOW, workspaceId, type, agent, rank, ...zeros, ...nulls, ...states, ...counters })}
  FROM ${EVENTS[event].moved}
  GROUP BY ${workspaceId}, ${type}, ${agent}, ${rank}`;
}

function appendGroupChanges(table: CountedTable, event: Event): SQL {
  const { workspaceId, signature, type, incidentId, failedAt } = columnsOf(table, 'moved');
  const isRetrying = sql.raw(String(table === queuedJobs));
  const row = {
    workspaceId,
    isRetrying,
    signature,
    type,
    incidentId,
    jobs: sql`sum(sign)`,
    lastFailedAt: sql`max(${failedAt})`,
  };
  return sql`${insertFrom(failureGroupChanges, row)}
  FROM ${EVENTS[event].moved} WHERE ${signature} IS NOT NULL
  GROUP BY ${workspaceId}, ${signature}, ${type}, ${incidentId} HAVING sum(sign) <> 0`;
}

/** An event counts only in the statement that causes it, so that a restore or a resume is not taken for one. */
function happenedNow(event: Event, time: SQL): SQL {
  return event === 'insert' ? sql`count(*) FILTER (WHERE ${time} = ${NOW})` : sql`0`;
}

function countQueued(event: Event): SQL {
  const job = columnsOf(queuedJobs, 'moved');
  const wait = sql`greatest(${secondsSince(job.runAt)}, ${SHORTEST_WAIT_SECONDS})`;
  const waits = sql`CASE WHEN ${IS_CLAIMING} THEN array_agg(floor(ln(${wait}) / ln(${WAIT_BUCKET_RATIO}::float8))::smallint) END`;
  const counts = appendCounts(queuedJobs, event, {
    enqueues: happenedNow(event, job.enqueuedAt),
    failedAttempts: happenedNow(event, job.failedAt),
    // Every processing job has left this table.
    ...(event === 'delete'
      ? { waits, firstProcessingId: sql`min(${job.id})` }
      : { firstRunAt: sql`min(${job.runAt})` }),
  });
  const dueRow = { workspaceId: job.workspaceId, type: job.type, minute: minuteOf(job.runAt), jobs: sql`sum(sign)` };
  return sql`
DECLARE
  has_scheduled boolean;
  has_failed boolean;
BEGIN
  WITH appended AS (${counts}
  RETURNING scheduled, awaiting_retry)
  SELECT ${event === 'update' ? sql`count(*) > 0, count(*) > 0` : sql`bool_or(scheduled <> 0), bool_or(awaiting_retry <> 0)`} INTO has_scheduled, has_failed FROM appended;
  IF has_scheduled THEN
  ${insertFrom(dueCountChanges, dueRow)}
  FROM ${EVENTS[event].moved} WHERE NOT ${job.isReady} GROUP BY 1, 2, 3 HAVING sum(sign) <> 0;
  END IF;
  IF has_failed THEN
  ${appendGroupChanges(queuedJobs, event)};
  END IF;
  RETURN NULL;
END`;
}

function countDead(event: Event): SQL {
  const job = columnsOf(deadJobs, 'moved');
  const deaths = happenedNow(event, job.failedAt);
  const counters = {
    failedAttempts: deaths,
    deaths,
  };
  return sql`
BEGIN
  ${appendCounts(deadJobs, event, counters)};
  ${appendGroupChanges(deadJobs, event)};
  RETURN NULL;
END`;
}

function countFinished(event: Event): SQL {
  const job = columnsOf(finishedJobs, 'moved');
  const counters = {
    completions: happenedNow(event, sql`NOT ${job.isCancelled} AND ${job.finishedAt}`),
  };
  return sql`
BEGIN
  ${appendCounts(finishedJobs, event, counters)};
  RETURN NULL;
END`;
}

/**
 * Deleting a job's facts deletes the rest of it. Foreign keys would do that too, but they slow every move and deadlock
 * with workers. A job can move while this runs, so it goes round until one statement sees it in no table that it can
 * leave. Keys go last, since a worker that finishes a job waits for its key.
 */
const DELETE_JOBS = sql`
DECLARE
  ids bigint[] := ARRAY(SELECT id FROM removed);
BEGIN
  LOOP
    DELETE FROM ${queuedJobs} WHERE id = ANY(ids);
    DELETE FROM ${processingJobs} WHERE id = ANY(ids);
    DELETE FROM ${finishedJobs} WHERE id = ANY(ids);
    EXIT WHEN NOT EXISTS (
      SELECT FROM ${queuedJobs} WHERE id = ANY(ids)
      UNION ALL SELECT FROM ${processingJobs} WHERE id = ANY(ids)
      UNION ALL SELECT FROM ${finishedJobs} WHERE id = ANY(ids)
    );
  END LOOP;
  DELETE FROM ${deadJobs} WHERE id = ANY(ids);
  DELETE FROM ${deadJobOutbox} WHERE ${deadJobOutbox.jobId} = ANY(ids);
  DELETE FROM ${attempts} WHERE ${attempts.jobId} = ANY(ids);
  DELETE FROM ${uniqueKeys} WHERE ${uniqueKeys.jobId} = ANY(ids);
  RETURN NULL;
END`;

/** The counts come last, because emptying a state's table appends to them. */
const EMPTIED_WITH_JOBS = [
  queuedJobs,
  processingJobs,
  finishedJobs,
  deadJobs,
  deadJobOutbox,
  attempts,
  uniqueKeys,
  ...DERIVED_TABLES,
];

/** It deletes, because a table cannot be truncated again by a trigger of the statement that truncates it. */
const TRUNCATE_JOBS = sql`
BEGIN${sql.join(EMPTIED_WITH_JOBS.map((table) => sql`\n  DELETE FROM ${table};`))}
  RETURN NULL;
END`;

const COUNTED: [CountedTable, (event: Event) => SQL][] = [
  [queuedJobs, countQueued],
  [deadJobs, countDead],
  [finishedJobs, countFinished],
];

export function triggersSql(): string {
  const counting = COUNTED.flatMap(([table, bodyOf]) =>
    (['insert', 'update', 'delete'] as const).map((event) =>
      trigger(`count_${getTableName(table)}_${event}`, event, table, EVENTS[event].referencing, '', bodyOf(event)),
    ),
  );
  return [
    ...counting,
    trigger('delete_jobs', 'delete', jobs, EVENTS.delete.referencing, BY_INDEX, DELETE_JOBS),
    trigger('truncate_jobs', 'truncate', jobs, '', '', TRUNCATE_JOBS),
  ].join('\n\n');
}
