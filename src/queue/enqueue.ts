import { type SQL, sql } from 'drizzle-orm';
import { UNIQUE_WHILE_OUTSTANDING } from '../db/indexed.js';
import { array, type Client, type Statement, template } from '../db/statement.js';
import type { CheckedJob } from '../model/new-job.js';
import { RANK } from '../model/priority.js';
import { type Settings, settingsOf } from '../model/settings.js';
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

type Cell = string | number | null | undefined;

/** Each column that a new job fills: its type, and its value for a job. */
const COLUMNS = {
  workspace_id: ['text', (job) => job.workspaceId],
  type: ['text', (job) => job.type],
  agent: ['text', (job) => job.agent ?? ''],
  priority: ['smallint', (job) => RANK[job.priority ?? 'NORMAL']],
  max_attempts: ['int', (job, settings) => job.maxAttempts ?? settingsOf(settings, job.type).maxAttempts],
  description: ['text', (job) => job.description],
  incident_id: ['text', (job) => job.incidentId],
  workflow_id: ['text', (job) => job.workflowId],
  payload: ['jsonb', (job) => job.payload],
  unique_key: ['text', (job) => job.uniqueKey],
  // Any past time means now, and PostgreSQL cannot read every year that a Date can hold.
  run_at: ['timestamptz', ({ runAt }) => (runAt && runAt.getTime() > 0 ? runAt.toISOString() : null)],
} satisfies Record<string, [string, (job: CheckedJob, settings: Settings) => Cell]>;

export type Columns = Record<keyof typeof COLUMNS, Cell[]>;

/** Jobs as one list for each column, which PostgreSQL reads faster than JSON rows. */
export function columnsOf({ settings }: Store, jobs: CheckedJob[]): Columns {
  const lists = Object.entries(COLUMNS).map(([name, [, read]]) => {
    const cells = jobs.map((job) => read(job, settings) ?? null);
    // unnest pads a short list with nulls.
    return [name, cells.every((cell) => cell === null) ? [] : cells];
  });
  return Object.fromEntries(lists);
}

/** The jobs as rows again, in their order. */
export function rowsOf(columns: Record<keyof Columns, SQL>): SQL {
  const lists = Object.entries(COLUMNS).map(
    ([name, [type]]) => sql`unnest(${columns[name as keyof Columns]}::${sql.raw(`${type}[]) AS ${name}`)}`,
  );
  return sql`(SELECT ${sql.join(lists, sql`, `)}) given`;
}

type Values = Columns & { wake: string | null };

// now() would be the start of the host's transaction, however long ago that was.
const TARGET = sql`${WORK_COLUMNS}, unique_key, enqueued_at, run_at`;
const SOURCE = sql`${WORK_COLUMNS}, unique_key, statement_timestamp(), greatest(run_at, statement_timestamp())`;

const INSERT = template<Values>(
  (values) => sql`
    INSERT INTO workqueue.jobs (${TARGET}) SELECT ${SOURCE} FROM ${rowsOf(values)}
    WHERE ${notifies(values.wake)} RETURNING id`,
);

/** Ids follow the given order, but rows go in by key, so that two batches never wait for each other's keys. */
const INSERT_UNLESS_TAKEN = template<Values>(
  (values) => sql`
    WITH numbered AS MATERIALIZED (SELECT nextval('workqueue.jobs_id_seq') AS id, * FROM ${rowsOf(values)}),
    inserted AS (
      INSERT INTO workqueue.jobs (id, ${TARGET}) SELECT id, ${SOURCE} FROM numbered
      ORDER BY unique_key COLLATE "C", workspace_id COLLATE "C", type COLLATE "C", id
      ${UNLESS_KEY_IS_TAKEN} RETURNING id
    )
    SELECT CASE WHEN bool_or(created) THEN id END AS id
    FROM (SELECT id, false AS created FROM numbered UNION ALL SELECT id, true FROM inserted) each
    WHERE ${notifies(values.wake)} GROUP BY each.id ORDER BY each.id`,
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
  const columns = columnsOf(store, jobs);
  return (columns.unique_key.length > 0 ? INSERT_UNLESS_TAKEN : INSERT)({ ...columns, wake });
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
  // One statement is atomic by itself, but taken keys can lead to a second.
  const needsTransaction = !tx && jobs.length > 1 && jobs.some((job) => job.uniqueKey);
  const results = await store.wakeUps.around(type, tx !== undefined, (wake) => {
    const insert = (client: Client): Promise<Enqueued[]> => insertJobs(store, client, jobs, wake);
    return needsTransaction ? store.db.transaction(insert) : insert(tx ?? store.db.client);
  });
  store.folder.noteWrite(jobs.length);
  return results;
}
