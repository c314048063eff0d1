import { type SQL, sql } from 'drizzle-orm';
import { matchingQueuedJobs } from '../db/backlog.js';
import { FILTER_TYPES, type FilterShape, filterValues, matches, shapeOf } from '../db/filters.js';
import { lockTimeout } from '../db/locks.js';
import { assignments, columnsOf, insertFrom } from '../db/rows.js';
import { finishedJobs } from '../db/schema/finished-jobs.js';
import { jobs } from '../db/schema/jobs.js';
import { queuedJobs } from '../db/schema/queued-jobs.js';
import { byShape, type Parameters, type Statement, sqlStateOf, statement } from '../db/statement.js';
import { NOW } from '../db/time.js';
import { RANK, RANK_STEP } from '../model/priority.js';
import type { Selection, SelectionWithPriority } from '../validation/selection.js';
import { freeUniqueKeys, takeUniqueKeys } from './insert-jobs.js';
import { BULK_WAIT_MS } from './lock-waits.js';
import { ANY_TYPE } from './notifier.js';
import type { WriteContext } from './write-context.js';

const ACTION_TYPES = {
  ...FILTER_TYPES,
  jobIds: 'bigint[]',
  toRank: 'smallint',
  step: 'smallint',
  cancelId: 'text',
} as const;

type Given = Parameters<typeof ACTION_TYPES>;
type Changed = Statement<{ count: number }>;

/** A selection by ids has no filter. */
type SelectionShape = FilterShape | 'ids';

/**
 * The condition for a selected job. Walking the primary key locks rows in id order, so two actions never deadlock.
 * A row that is locked is waited for and checked again, since skipping it would leave a job behind.
 */
function isSelected(shape: SelectionShape, given: Given): SQL {
  const ids = shape === 'ids' ? given.jobIds : sql`ARRAY(SELECT id FROM ${matchingQueuedJobs(shape, given)})`;
  return sql`${queuedJobs.id} = ANY(${ids}) AND ${queuedJobs.workspaceId} = ${given.workspaceId}
    AND ${matches(queuedJobs, shape === 'ids' ? {} : shape, given)}`;
}

/** Defines an action by the CTEs that make its change. The one named `changed` has a row for each job. */
function action(
  ctes: (selected: SQL, given: Given) => SQL,
): (selection: Selection, move?: { toRank: number; step: number }) => Changed {
  const statementFor = byShape((shape: SelectionShape) =>
    statement<{ count: number }>()(
      ACTION_TYPES,
      (given) => sql`WITH ${ctes(isSelected(shape, given), given)} SELECT count(*)::int AS count FROM changed`,
    ),
  );
  return ({ workspaceId, jobIds, filter = {}, cancelId }, move) =>
    statementFor(jobIds ? 'ids' : shapeOf(filter))({
      ...filterValues(workspaceId, filter),
      jobIds,
      cancelId,
      toRank: move?.toRank,
      step: move?.step,
    });
}

/** Moves a rank by up to `step`, in that direction only, and no further than `toRank`. */
const MOVE = action(
  (selected, { toRank, step }) => sql`
    changed AS (
      UPDATE ${queuedJobs} SET ${assignments(queuedJobs, {
        rank: sql`CASE WHEN ${step} > 0 THEN least(${queuedJobs.rank} + ${step}, ${toRank}) ELSE greatest(${queuedJobs.rank} + ${step}, ${toRank}) END`,
      })}
      WHERE ${selected} AND (${toRank} - ${queuedJobs.rank}) * ${step} > 0
      RETURNING 1
    )`,
);

const CANCEL = action(
  (selected, { cancelId }) => sql`
    changed AS (DELETE FROM ${queuedJobs} WHERE ${selected} RETURNING *),
    finished AS (
      ${insertFrom(finishedJobs, {
        ...columnsOf(queuedJobs, 'changed'),
        finishedAt: NOW,
        isCancelled: sql`true`,
        cancelId,
        startedAt: sql`NULL`,
        workerAgent: sql`NULL`,
      })}
      FROM changed
    ),
    freed AS (${freeUniqueKeys(sql`SELECT id FROM changed`)})`,
);

const MAKE_DUE = action(
  (selected) => sql`
    changed AS (
      UPDATE ${queuedJobs} SET ${assignments(queuedJobs, { runAt: NOW, isReady: sql`true` })}
      WHERE ${selected} AND ${queuedJobs.runAt} > ${NOW}
      RETURNING 1
    )`,
);

/** A cancelled job comes back with its own `runAt`, so that this undoes the cancel and no more. */
const QUEUE_AGAIN = action((_, { jobIds, workspaceId, cancelId }) => {
  const job = columnsOf(finishedJobs, 'changed');
  return sql`
    cancelled AS MATERIALIZED (
      SELECT job.*, facts.* FROM (
        SELECT * FROM ${finishedJobs}
        WHERE ${finishedJobs.id} = ANY(${jobIds}) AND ${finishedJobs.workspaceId} = ${workspaceId} AND ${finishedJobs.isCancelled}
          AND (${cancelId} IS NULL OR ${finishedJobs.cancelId} = ${cancelId})
        FOR UPDATE
      ) job,
      LATERAL (SELECT ${jobs.uniqueKey}, ${jobs.description} FROM ${jobs} WHERE ${jobs.id} = job.id OFFSET 0) facts
    ),
    ${takeUniqueKeys('cancelled', 'changed')},
    deleted AS (DELETE FROM ${finishedJobs} WHERE ${finishedJobs.id} = ANY(ARRAY(SELECT id FROM changed))),
    queued AS (
      ${insertFrom(queuedJobs, { ...job, description: sql`changed.description`, isReady: sql`${job.runAt} <= ${NOW}` })} FROM changed
    )`;
});

const TRIES = 5;
/** Possible over unique keys, which a host's transaction takes in any order. */
const DEADLOCK = '40P01';

/** Runs the statements, all or none, and gives the number of jobs that they changed. */
async function change({ db, rollup, lockWaits }: WriteContext, ...statements: (Changed | false)[]): Promise<number> {
  for (let tries = 1; ; tries += 1) {
    try {
      const [, ...results] = await lockWaits.untilUnlocked(
        (ms) => db.writes.runBatch([lockTimeout(ms), ...statements]),
        BULK_WAIT_MS,
      );
      const changed = results.flat().reduce((sum, { count }) => sum + count, 0);
      await rollup.noteWrite(changed);
      return changed;
    } catch (error) {
      if (tries === TRIES || sqlStateOf(error) !== DEADLOCK) throw error;
    }
  }
}

/** Tells workers of a change that has put jobs into lanes, perhaps ahead of where they would look. */
function announcing(context: WriteContext, changed: number): number {
  if (changed > 0) context.notifier.announce(ANY_TYPE);
  return changed;
}

const WHOLE_RANGE = RANK.CRITICAL - RANK.LOW;

export async function promote(context: WriteContext, selection: SelectionWithPriority): Promise<number> {
  const move = { toRank: RANK[selection.to ?? 'CRITICAL'], step: selection.to ? WHOLE_RANGE : RANK_STEP };
  return announcing(context, await change(context, MOVE(selection, move)));
}

export async function demote(context: WriteContext, selection: SelectionWithPriority): Promise<number> {
  const move = { toRank: RANK[selection.to ?? 'LOW'], step: selection.to ? -WHOLE_RANGE : -RANK_STEP };
  return announcing(context, await change(context, MOVE(selection, move)));
}

export function cancel(context: WriteContext, selection: Selection): Promise<number> {
  return change(context, CANCEL(selection));
}

export async function resume(context: WriteContext, selection: Selection): Promise<number> {
  const isUndo = selection.cancelId !== undefined;
  const isByIds = selection.jobIds !== undefined;
  return announcing(context, await change(context, !isUndo && MAKE_DUE(selection), isByIds && QUEUE_AGAIN(selection)));
}
