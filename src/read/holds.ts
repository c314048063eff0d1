import { sql } from 'drizzle-orm';
import { counts, countsOf } from '../db/counts.js';
import { fromLimitsOf, pausesOn, RATE_ROOM, RUNNING_ROOM, workspaceRoom } from '../db/eligibility.js';
import { selectList } from '../db/rows.js';
import { pauses } from '../db/schema/pauses.js';
import { typeLimits } from '../db/schema/type-limits.js';
import { IN_WORKSPACE, statement } from '../db/statement.js';
import type { Holds, Pause } from '../model/holds.js';
import type { Scope } from './scope.js';

const PAUSE = {
  type: sql`nullif(${pauses.type}, '')`,
  allWorkspaces: sql`${pauses.workspaceId} = ''`,
  reason: pauses.reason,
  since: pauses.since,
  until: pauses.until,
} satisfies Record<keyof Pause, unknown>;

const PAUSES = statement<Pause>()(
  IN_WORKSPACE,
  ({ workspaceId }) =>
    sql`SELECT ${selectList(PAUSE)} FROM ${pausesOn(workspaceId)} ORDER BY ${pauses.workspaceId}, ${pauses.type}`,
);

export function pausesOf({ read, workspaceId }: Scope): Promise<Pause[]> {
  return read(PAUSES({ workspaceId }));
}

/** Every job's type is in the counts. */
const HOLDS = statement<Holds & { type: string }>()(IN_WORKSPACE, ({ workspaceId }) => {
  const { maxRunning, maxRunningPerWorkspace, rateStarts, ratePerMs } = typeLimits;
  const fullLimit = sql`CASE
    WHEN ${workspaceRoom(workspaceId)} <= 0 THEN json_build_object('name', 'maxRunningPerWorkspace', 'jobs', ${maxRunningPerWorkspace})
    WHEN ${RUNNING_ROOM} <= 0 THEN json_build_object('name', 'maxRunning', 'jobs', ${maxRunning})
    WHEN ${RATE_ROOM} <= 0 THEN json_build_object('name', 'rateLimit', 'jobs', ${rateStarts}, 'perMs', ${ratePerMs})
    END`;
  return sql`
    SELECT each.type, (
        SELECT to_json(pause) FROM (
          SELECT ${selectList(PAUSE)} FROM ${pausesOn(workspaceId, sql`each.type`)} ORDER BY ${pauses.until} DESC, ${pauses.since} DESC LIMIT 1
        ) pause
      ) AS pause,
      ${fromLimitsOf(sql`each.type`, fullLimit)} AS "fullLimit"
    FROM (SELECT DISTINCT ${counts.type} FROM ${countsOf(workspaceId)}) each`;
});

/** For a type whose last job went after it was read. */
const NO_HOLDS: Holds = { pause: null, fullLimit: null };

/** Gives what holds the workspace's jobs of a type. */
export async function holds({ read, workspaceId }: Scope): Promise<(type: string) => Holds> {
  const byType = new Map((await read(HOLDS({ workspaceId }))).map((row) => [row.type, row]));
  return (type) => byType.get(type) ?? NO_HOLDS;
}
