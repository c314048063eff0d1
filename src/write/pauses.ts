import { sql } from 'drizzle-orm';
import { PAUSE_IS_IN_FORCE } from '../db/eligibility.js';
import { assignments, columnsOf, insertFrom } from '../db/rows.js';
import { pauses } from '../db/schema/pauses.js';
import { statement } from '../db/statement.js';
import { NOW } from '../db/time.js';
import { safeLine } from '../errors/error-text.js';
import type { CheckedPause, CheckedPauseTarget } from '../validation/pause.js';
import { waitForClaims } from './claim-barrier.js';
import { ANY_TYPE } from './notifier.js';
import type { WriteContext } from './write-context.js';

const PAUSE_KEY = { workspaceId: 'text', type: 'text' } as const;

function keyOf({ workspaceId = '', type = '' }: CheckedPauseTarget): Record<keyof typeof PAUSE_KEY, string> {
  return { workspaceId, type };
}

/** Pausing again changes the reason and the end. */
const PAUSE = statement()({ ...PAUSE_KEY, reason: 'text', until: 'timestamptz' }, (given) => {
  const { reason, until } = columnsOf(pauses, 'excluded');
  const since = sql`CASE WHEN ${PAUSE_IS_IN_FORCE} THEN ${pauses.since} ELSE ${NOW} END`;
  return sql`
    ${insertFrom(pauses, { ...given, since: NOW })}
    ON CONFLICT (workspace_id, type) DO UPDATE SET ${assignments(pauses, { reason, since, until })}`;
});

export async function pause({ db, settings }: WriteContext, given: CheckedPause): Promise<void> {
  // A reason is often an error's message, and every workspace that the pause holds can read it.
  const reason = given.reason ? safeLine(given.reason, settings.redact) : null;
  await db.writes.run(PAUSE({ ...keyOf(given), reason, until: given.until?.toISOString() }));
  await waitForClaims(db, 'The pause');
}

const UNPAUSE = statement()(
  PAUSE_KEY,
  ({ workspaceId, type }) => sql`
    DELETE FROM ${pauses} WHERE ${pauses.workspaceId} = ${workspaceId} AND ${pauses.type} = ${type} AND ${PAUSE_IS_IN_FORCE} RETURNING 1`,
);

export async function unpause({ db, notifier }: WriteContext, target: CheckedPauseTarget): Promise<number> {
  const lifted = (await db.writes.run(UNPAUSE(keyOf(target)))).length;
  if (lifted > 0) notifier.announce(target.type ?? ANY_TYPE);
  return lifted;
}
