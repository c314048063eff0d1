import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { isIn } from './counts.js';
import { pauses } from './schema/pauses.js';
import { PROCESSING_INDEX, processingJobs } from './schema/processing-jobs.js';
import { limitedStarts, typeLimits } from './schema/type-limits.js';
import { workers } from './schema/workers.js';
import { milliseconds, NOW } from './time.js';

// Who may take a job, and when. Surveys, claims, wait reasons and verdicts all ask here, so they cannot disagree.

/** The agents whose jobs a worker with this agent takes, as an array. The empty name stands for unassigned jobs. */
export function agentsServedBy(agent: SQLWrapper): SQL {
  return sql`ARRAY['', ${agent}]`;
}

/** What follows `FROM` for the workers that are answering and may take this workspace's jobs. Conditions may be added. */
export function liveWorkersOf(workspaceId: SQL | 'all'): SQL {
  return sql`${workers} WHERE ${workers.leaseEndsAt} >= ${NOW} AND (${workers.workspaceId} IS NULL OR ${isIn(workers.workspaceId, workspaceId)})`;
}

export const PAUSE_IS_IN_FORCE: SQL = sql`(${pauses.until} IS NULL OR ${pauses.until} > ${NOW})`;

/** What follows `FROM` for the pauses on a workspace's jobs of one type, or of any. */
export function pausesOn(workspaceId: SQL, type?: SQL): SQL {
  const onType = type ? sql`${pauses.type} = ANY(ARRAY['', ${type}])` : sql`true`;
  return sql`${pauses} WHERE ${pauses.workspaceId} = ANY(ARRAY['', ${workspaceId}]) AND ${onType} AND ${PAUSE_IS_IN_FORCE}`;
}

export function isPaused(workspaceId: SQL, type: SQL): SQL {
  return sql`EXISTS (SELECT FROM ${pausesOn(workspaceId, type)} OFFSET 0)`;
}

/** How many jobs of a type are running over all workers, in one workspace or in all. */
export function countRunning(type: SQLWrapper, workspaceId?: SQL): SQL {
  const inWorkspace = workspaceId ? sql`${processingJobs.workspaceId} = ${workspaceId}` : sql`true`;
  return sql`(SELECT count(*)::int FROM ${processingJobs} WHERE ${PROCESSING_INDEX} AND ${processingJobs.type} = ${type} AND ${inWorkspace})`;
}

/** An expression on the type's row of limits. Null if it has none. */
export function fromLimitsOf<Value>(type: SQL, expression: SQL): SQL<Value | null> {
  return sql`(SELECT ${expression} FROM ${typeLimits} WHERE ${typeLimits.type} = ${type})`;
}

export function isLimited(type: SQL): SQL<boolean> {
  return sql`${fromLimitsOf(type, sql`true`)} IS NOT NULL`;
}

/** An expression on the latest starts that were noted for a type. */
export function fromLatestStarts(type: SQLWrapper, expression: SQLWrapper): SQL {
  return sql`(SELECT ${expression} FROM ${limitedStarts} WHERE ${limitedStarts.type} = ${type} ORDER BY ${limitedStarts.at} DESC LIMIT 1)`;
}

// The next few are expressions on a row of `type_limits`. Room is how many more jobs may start, and null if that limit is not set.

/** When the starts that count against the rate limit begin. */
export const RATE_WINDOW_START: SQL = sql`${NOW} - ${milliseconds(typeLimits.ratePerMs)}`;

function fromFirstStartsInWindow(expression: SQL): SQL {
  return sql`(
    SELECT ${expression} FROM ${limitedStarts} WHERE ${limitedStarts.type} = ${typeLimits.type} AND ${limitedStarts.at} > ${RATE_WINDOW_START}
    ORDER BY ${limitedStarts.at} LIMIT 1
  )`;
}

const STARTS_IN_WINDOW = sql`${fromLatestStarts(typeLimits.type, limitedStarts.startsSoFar)}
  - ${fromFirstStartsInWindow(sql`${limitedStarts.startsSoFar} - ${limitedStarts.starts}`)}`;

export const RATE_ROOM: SQL = sql`${typeLimits.rateStarts} - coalesce(${STARTS_IN_WINDOW}, 0)`;

/** If the rate limit is full, the time until its oldest starts no longer count. */
export const RATE_OPENS_IN_MS: SQL = sql`CASE WHEN ${RATE_ROOM} <= 0 THEN
  ${fromFirstStartsInWindow(sql`1000 * date_part('epoch', ${limitedStarts.at} - (${RATE_WINDOW_START}))`)} END`;

/** A place under a limit is a processing row, so it lasts exactly as long as its claim. */
function runningRoom(limit: SQLWrapper, workspaceId?: SQL): SQL {
  return sql`CASE WHEN ${limit} IS NOT NULL THEN ${limit} - ${countRunning(typeLimits.type, workspaceId)} END`;
}

export const RUNNING_ROOM: SQL = runningRoom(typeLimits.maxRunning);

export function workspaceRoom(workspaceId: SQL): SQL {
  return runningRoom(typeLimits.maxRunningPerWorkspace, workspaceId);
}

/** How many more jobs of a type may start over all workspaces. Null for any number. It can be negative after a limit is lowered. */
export function roomOfType(type: SQL): SQL<number | null> {
  const underLimits = fromLimitsOf(type, sql`least(${RUNNING_ROOM}, ${RATE_ROOM})`);
  return sql`CASE WHEN ${isPaused(sql`''`, type)} THEN 0 ELSE ${underLimits} END::int`;
}

/** The same in one workspace. A job may start if both have room. */
export function roomInWorkspace(workspaceId: SQL, type: SQL): SQL<number | null> {
  return sql`CASE WHEN ${isPaused(workspaceId, type)} THEN 0 ELSE ${fromLimitsOf(type, workspaceRoom(workspaceId))} END::int`;
}

export function hasRoom(room: SQL): SQL {
  return sql`(${room} > 0) IS NOT FALSE`;
}

const RESCUES_OF_A_SUSPECT = 2;

/** Whether a job has been rescued so often in a row that it may be what kills its process. A process runs one of those at a time. */
export function isSuspect(rescues: SQLWrapper): SQL<boolean> {
  return sql`${rescues} >= ${RESCUES_OF_A_SUSPECT}`;
}
