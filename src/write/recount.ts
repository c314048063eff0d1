import { type Column, getTableColumns, getTableName, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import type { Database } from '../db/database.js';
import { ROLLUP_LOCK } from '../db/locks.js';
import { bare, type Columns, columnsOf, commaList, sameFor } from '../db/rows.js';
import { IS_ASSIGNED } from '../db/schema/columns.js';
import { COUNTED_TABLES, countedIn } from '../db/schema/counted-jobs.js';
import {
  agentCounts,
  BACKLOG_COUNTERS,
  dueCountChanges,
  dueCounts,
  jobCountChanges,
  jobCounts,
  STATE_COUNTERS,
} from '../db/schema/counts.js';
import { deadJobs } from '../db/schema/dead-jobs.js';
import { affectedIncidents, failureGroupChanges, failureGroups } from '../db/schema/failure-groups.js';
import { processingJobs } from '../db/schema/processing-jobs.js';
import { queuedJobs } from '../db/schema/queued-jobs.js';
import { uniqueKeys } from '../db/schema/unique-keys.js';
import { statement } from '../db/statement.js';
import { minuteOf } from '../db/time.js';
import { mendStarts } from './lane-starts.js';
import { addTo } from './totals.js';

/** One kind of count that was wrong in one workspace. */
export interface Correction {
  workspaceId: string;
  /** Its table and column, such as "job_counts.queued". */
  count: string;
  /** How many of that table's rows were wrong. */
  rows: number;
  /** What was added to them in all. */
  by: number;
}

type Name<Table extends PgTable> = keyof Columns<Table>;

/** Rows that add to a table's counters or take from them. `values` has an expression on `source` for each column that is not zero. */
interface Term<Table extends PgTable> {
  sign: 1 | -1;
  values: Partial<Columns<Table>>;
  from: SQL;
}

interface Repair<Table extends PgTable> {
  key: Name<Table>[];
  counters: Name<Table>[];
  /** The columns that are neither. Each gets its greatest value. */
  others?: Name<Table>[];
  /** What the jobs say, less the changes that are not rolled up yet. */
  terms: Term<Table>[];
}

/**
 * Adds to each total what it is off by. One statement sees the jobs, the changes and the totals in one snapshot, so that
 * difference stays true whatever workers do meanwhile. Overwriting the totals would lose their work.
 */
function repair<Table extends PgTable>(table: Table, { key, counters, others = [], terms }: Repair<Table>): SQL {
  const columns: Record<Name<Table>, Column> = getTableColumns(table);
  const totals: Term<Table> = { sign: -1, values: columnsOf(table, 'source'), from: sql`${table} source` };
  const rows = [...terms, totals].map(({ sign, values, from }) => {
    const termFor = (name: Name<Table>): SQLWrapper =>
      counters.includes(name) ? sql`${sign} * (${values[name] ?? sql`0`})::int` : sql`${values[name]}`;
    return sql`SELECT ${commaList([...key, ...counters, ...others].map((name) => sql`${termFor(name)} AS ${bare(columns[name])}`))} FROM ${from}`;
  });
  const keyList = commaList(key.map((name) => bare(columns[name])));
  const aggregated = (aggregate: string, name: Name<Table>): SQL => sql`${sql.raw(aggregate)}(${bare(columns[name])})`;
  const wrong = columnsOf(table, 'wrong');
  const labelled = counters.map(
    (name) => sql`(${sql.raw(`'${getTableName(table)}.${columns[name].name}'`)}, ${wrong[name]})`,
  );
  return sql`
    WITH wrong AS MATERIALIZED (
      SELECT ${commaList([
        keyList,
        ...counters.map((name) => sql`${aggregated('sum', name)} AS ${bare(columns[name])}`),
        ...others.map((name) => sql`${aggregated('max', name)} AS ${bare(columns[name])}`),
      ])}
      FROM (${sql.join(rows, sql` UNION ALL `)}) terms
      GROUP BY ${keyList} HAVING ${sql.join(
        counters.map((name) => sql`${aggregated('sum', name)} <> 0`),
        sql` OR `,
      )}
    ),
    repaired AS (${addTo(table, {
      key: sameFor(key, (name) => wrong[name]),
      sums: sameFor(counters, (name) => wrong[name]),
      others: sameFor(others, (name) => sql`max(${wrong[name]})`),
      from: sql`wrong`,
    })})
    SELECT workspace_id AS "workspaceId", count, count(*)::int AS rows, sum(by)::int AS by
    FROM wrong, LATERAL (VALUES ${commaList(labelled)}) AS correction (count, by) WHERE by <> 0 GROUP BY 1, 2 ORDER BY 1, 2`;
}

const job = columnsOf(queuedJobs, 'source');
const ONE = sql`1`;

/** For the two tables that count jobs by state, each over the jobs that meet a condition. */
function stateTerms(condition: SQL): (Term<typeof jobCounts> & Term<typeof agentCounts>)[] {
  const changes = { ...columnsOf(jobCountChanges, 'source'), assigned: IS_ASSIGNED };
  return [
    ...COUNTED_TABLES.map((table) => ({
      sign: 1 as const,
      values: { ...job, assigned: IS_ASSIGNED, ...countedIn(table, 'source') },
      from: sql`${table} source WHERE ${condition}`,
    })),
    { sign: -1, values: changes, from: sql`${jobCountChanges} source WHERE ${condition}` },
  ];
}

/** The same for the two that count them by cause. */
function causeTerms(condition: SQL): (Term<typeof failureGroups> & Term<typeof affectedIncidents>)[] {
  return [
    ...[queuedJobs, deadJobs].map((table) => ({
      sign: 1 as const,
      values: { ...job, isRetrying: sql.raw(String(table === queuedJobs)), jobs: ONE, lastFailedAt: job.failedAt },
      from: sql`${table} source WHERE ${job.signature} IS NOT NULL AND ${condition}`,
    })),
    {
      sign: -1,
      values: columnsOf(failureGroupChanges, 'source'),
      from: sql`${failureGroupChanges} source WHERE ${condition}`,
    },
  ];
}

/** A key whose job has been removed by hand would refuse every enqueue for good. */
const FREE_STRAY_KEYS = sql`
  WITH freed AS (
    DELETE FROM ${uniqueKeys}
    WHERE NOT EXISTS (SELECT FROM ${queuedJobs} WHERE ${queuedJobs.id} = ${uniqueKeys.jobId})
      AND NOT EXISTS (SELECT FROM ${processingJobs} WHERE ${processingJobs.id} = ${uniqueKeys.jobId})
    RETURNING ${uniqueKeys.workspaceId}
  )
  SELECT workspace_id AS "workspaceId", 'unique_keys' AS count, count(*)::int AS rows, -count(*)::int AS by FROM freed GROUP BY 1 ORDER BY 1`;

const GROUP_KEY = ['workspaceId', 'isRetrying', 'signature'] as const;

const REPAIRS: (() => SQL)[] = [
  () =>
    repair(jobCounts, {
      key: ['workspaceId', 'type', 'assigned', 'rank'],
      counters: STATE_COUNTERS,
      terms: stateTerms(sql`true`),
    }),
  () =>
    repair(agentCounts, {
      key: ['workspaceId', 'agent', 'type', 'rank'],
      counters: BACKLOG_COUNTERS,
      terms: stateTerms(sql`${job.agent} <> ''`),
    }),
  () =>
    repair(dueCounts, {
      key: ['workspaceId', 'type', 'minute'],
      counters: ['jobs'],
      terms: [
        {
          sign: 1,
          values: { ...job, minute: minuteOf(job.runAt), jobs: ONE },
          from: sql`${queuedJobs} source WHERE NOT ${job.isReady}`,
        },
        { sign: -1, values: columnsOf(dueCountChanges, 'source'), from: sql`${dueCountChanges} source` },
      ],
    }),
  () =>
    repair(affectedIncidents, {
      key: [...GROUP_KEY, 'incidentId'],
      counters: ['jobs'],
      others: ['lastFailedAt'],
      terms: causeTerms(sql`${job.incidentId} IS NOT NULL`),
    }),
  // A group's incidents are those that are rolled up, so this comes after their repair.
  () =>
    repair(failureGroups, {
      key: [...GROUP_KEY],
      counters: ['jobs', 'incidents'],
      others: ['type'],
      terms: [
        ...causeTerms(sql`true`),
        {
          sign: 1,
          values: { ...sameFor(GROUP_KEY, (name) => affectedIncidents[name]), type: sql`''`, incidents: ONE },
          from: sql`${affectedIncidents} WHERE ${affectedIncidents.jobs} > 0`,
        },
      ],
    }),
  () => FREE_STRAY_KEYS,
  mendStarts,
];

const STATEMENTS = REPAIRS.map((build) => statement<Correction>()({}, build));

/** Keeps the rollup and other recounts away from the totals. Writers only append changes, so none of them waits. */
const LOCK = statement()(
  {},
  () => sql`SELECT set_config('statement_timeout', '0', true), pg_advisory_xact_lock(${ROLLUP_LOCK})`,
);

/** Counts the jobs again, mends the totals, and says what was wrong. */
export function recount(db: Database): Promise<Correction[]> {
  return db.writes.transaction(async (tx) => {
    const connection = db.connectionOf(tx);
    await connection.run(LOCK({}));
    const corrections: Correction[][] = [];
    for (const each of STATEMENTS) corrections.push(await connection.run(each({})));
    return corrections.flat();
  });
}
