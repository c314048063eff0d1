import { sql } from 'drizzle-orm';
import { fromLimitsOf, pausesOn, RATE_ROOM, RUNNING_ROOM, workspaceRoom } from '../db/eligibility.js';
import { selectList } from '../db/rows.js';
import { pauses } from '../db/schema/pauses.js';
import { typeLimits } from '../db/schema/type-limits.js';
import { statement } from '../db/statement.js';
import type { Holds, Pause } from '../model/holds.js';
import { IN_WORKSPACE, type Scope } from './scope.js';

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

const HOLDS = statement<Holds>()({ ...IN_WORKSPACE, types: 'text[]' }, ({ workspaceId, types }) => {
  const { maxRunning, maxRunningPerWorkspace, rateStarts, ratePerMs } = typeLimits;
  const fullLimit = sql`CASE
    WHEN ${workspaceRoom(workspaceId)} <= 0 THEN json_build_object('name', 'maxRunningPerWorkspace', 'jobs', ${maxRunningPerWorkspace})
    WHEN ${RUNNING_ROOM} <= 0 THEN json_build_object('name', 'maxRunning', 'jobs', ${maxRunning})
    WHEN ${RATE_ROOM} <= 0 THEN json_build_object('name', 'rateLimit', 'jobs', ${rateStarts}, 'perMs', ${ratePerMs})
    END`;
  return sql`
    SELECT (
        SELECT to_json(pause) FROM (
          SELECT ${selectList(PAUSE)} FROM ${pausesOn(workspaceId, sql`each.type`)} ORDER BY ${pauses.until} DESC, ${pauses.since} DESC LIMIT 1
        ) pause
      ) AS pause,
      ${fromLimitsOf(sql`each.type`, fullLimit)} AS "fullLimit"
    FROM unnest(${types}) AS each (type)`;
});

/** What holds the workspace's jobs of each of these types, in their order. */
export function holdsOn({ read, workspaceId }: Scope, types: readonly string[]): Promise<Holds[]> {
  return read(HOLDS({ workspaceId, types }));
}
