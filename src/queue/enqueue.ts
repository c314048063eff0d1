import { type SQL, sql } from 'drizzle-orm';
import { UNIQUE_WHILE_OUTSTANDING } from '../db/indexed.js';
import { array, type Client, type Statement, template } from '../db/statement.js';
import { InputError } from '../model/input.js';
import { LIMITS } from '../model/limits.js';
import type { CheckedJob, CheckedWork } from '../model/new-job.js';
import { RANK } from '../model/priority.js';
import { settingsOf } from '../model/settings.js';
import type { Store } from './store.js';
import { ANY_TYPE, notifies } from './wake-ups.js';

export interface Enqueued {
  jobId: string;
  /** False when a job with the same `uniqueKey` was outstanding. `jobId` is then that job's. */
  created: boolean;
}

/** What a job and a schedule have in common. */
export const WORK_COLUMNS: SQL = sql`workspace_id, type, agent, priority, max_attempts, description, incident_id, workflow_id, payload`;

export const UNLESS_KEY_IS_TAKEN: SQL = sql`ON CONFLICT (workspace_id, type, unique_key) WHERE ${UNIQUE_WHILE_OUTSTANDING} DO NOTHING`;

/** The values of `WORK_COLUMNS`, by name. */
export function workValues(store: Store, work: CheckedWork): Record<string, unknown> {
  return {
    workspace_id: work.workspaceId,
    type: work.type,
    agent: work.agent ?? '',
    priority: RANK[work.priority ?? 'NORMAL'],
    max_attempts: work.maxAttempts ?? settingsOf(store.settings, work.type).maxAttempts,
    description: work.description,
    incident_id: work.incidentId,
    workflow_id: work.workflowId,
    payload: work.payload,
  };
}

/** Rows of `WORK_COLUMNS`, `run_at` and `unique_key` from a JSON array, in its order. */
export function rowsOf(json: SQL | string): SQL {
  return sql`(
    SELECT workspace_id, type, agent, priority, max_attempts, description, incident_id, workflow_id,
      payload::jsonb, run_at, unique_key
    FROM json_to_recordset(${json}::json) AS (
      workspace_id text, type text, agent text, priority smallint, max_attempts int, description text,
      incident_id text, workflow_id text, payload text, run_at timestamptz, unique_key text
    )
  ) given`;
}

type Values = { jobs: string; wake: string | null };

// now() would be the start of the host's transaction, however long ago that was.
const TARGET = sql`${WORK_COLUMNS}, unique_key, enqueued_at, run_at`;
const SOURCE = sql`${WORK_COLUMNS}, unique_key, statement_timestamp(), greatest(run_at, statement_timestamp())`;

const INSERT = template<Values>(
  ({ jobs, wake }) => sql`
    INSERT INTO workqueue.jobs (${TARGET}) SELECT ${SOURCE} FROM ${rowsOf(jobs)}
    WHERE ${notifies(wake)} RETURNING id`,
);

/** Ids follow the given order, but rows go in by key, so that two batches never wait for each other's keys. */
const INSERT_UNLESS_TAKEN = template<Values>(
  ({ jobs, wake }) => sql`
    WITH numbered AS MATERIALIZED (SELECT nextval('workqueue.jobs_id_seq') AS id, * FROM ${rowsOf(jobs)}),
    inserted AS (
      INSERT INTO workqueue.jobs (id, ${TARGET}) SELECT id, ${SOURCE} FROM numbered
      ORDER BY unique_key COLLATE "C", workspace_id COLLATE "C", type COLLATE "C", id
      ${UNLESS_KEY_IS_TAKEN} RETURNING id
    )
    SELECT CASE WHEN bool_or(created) THEN id END AS id
    FROM (SELECT id, false AS created FROM numbered UNION ALL SELECT id, true FROM inserted) each
    WHERE ${notifies(wake)} GROUP BY each.id ORDER BY each.id`,
);

/** The id of the outstanding job with each job's key, or null. */
function holdersOf(jobs: CheckedJob[]): SQL {
  const column = (read: (job: CheckedJob) => string): SQL => array(jobs.map(read), 'text');
  return sql`
    SELECT (
      SELECT id FROM workqueue.jobs
      WHERE workspace_id = wanted.workspace_id AND type = wanted.type AND unique_key = wanted.unique_key AND ${UNIQUE_WHILE_OUTSTANDING}
    ) AS id
    FROM unnest(${column((job) => job.workspaceId)}, ${column((job) => job.type)}, ${column((job) => job.uniqueKey as string)})
      AS wanted (workspace_id, type, unique_key)`;
}

function insertion(store: Store, jobs: CheckedJob[], wake: string | null): Statement {
  let bytes = 0;
  const rows = jobs.map((job) => {
    const values = workValues(store, job);
    values.unique_key = job.uniqueKey;
    // Any past time means now, and PostgreSQL cannot read every year that a Date can hold.
    values.run_at = job.runAt && job.runAt.getTime() > 0 ? job.runAt : undefined;
    const row = JSON.stringify(values);
    bytes += Buffer.byteLength(row);
    if (bytes > LIMITS.batchBytes) {
      throw new InputError(`enqueueMany: the jobs are larger than the limit of ${LIMITS.batchBytes} bytes of JSON.`);
    }
    return row;
  });
  return (jobs.some((job) => job.uniqueKey) ? INSERT_UNLESS_TAKEN : INSERT)({ jobs: `[${rows.join(',')}]`, wake });
}

/** Inserts on the given connection. A key's holder may finish before it is looked up, and then the key is tried again. */
export async function insertJobs(
  store: Store,
  client: Client,
  jobs: CheckedJob[],
  wake: string | null,
): Promise<Enqueued[]> {
  type Found = { id: string | null };
  const inserted = await store.db.insert<Found>(client, insertion(store, jobs, wake));
  const refused = jobs.filter((_, index) => !inserted[index]?.id);
  const holders = refused.length > 0 ? await store.db.query<Found>(client, holdersOf(refused)) : [];
  const freed = refused.filter((_, index) => !holders[index]?.id);
  const again = (freed.length > 0 ? await insertJobs(store, client, freed, wake) : []).values();
  const nextHolder = holders.values();
  return inserted.map(({ id }) => {
    const jobId = id ?? nextHolder.next().value?.id;
    return jobId ? { jobId, created: id !== null } : (again.next().value as Enqueued);
  });
}

export async function enqueue(store: Store, jobs: CheckedJob[], tx: Client | undefined): Promise<Enqueued[]> {
  const [first] = jobs;
  if (!first) return [];
  const type = jobs.every((job) => job.type === first.type) ? first.type : ANY_TYPE;
  const wake = store.wakeUps.takeTurn(type) ? type : null;
  const insert = (client: Client): Promise<Enqueued[]> => insertJobs(store, client, jobs, wake);
  // One statement is atomic by itself, but taken keys can lead to a second.
  const needsTransaction = !tx && jobs.length > 1 && jobs.some((job) => job.uniqueKey);
  const results = await (needsTransaction ? store.db.transaction(insert) : insert(tx ?? store.db.client));
  if (!tx) store.wakeUps.announce(type, wake !== null);
  store.folder.noteWrite(jobs.length);
  return results;
}
