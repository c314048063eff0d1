import { sql } from 'drizzle-orm';
import { assignments, columnsOf, insertFrom } from '../db/rows.js';
import { typeLimits } from '../db/schema/type-limits.js';
import { type Statement, statement } from '../db/statement.js';
import type { TypeLimits } from '../model/settings.js';
import { waitForClaims } from './claim-barrier.js';
import { ANY_TYPE } from './notifier.js';
import type { WriteContext } from './write-context.js';

// Each gives a row if it has changed anything.

const SET = statement()(
  { type: 'text', maxRunning: 'int', maxRunningPerWorkspace: 'int', rateStarts: 'int', ratePerMs: 'float8' },
  (given) => sql`
    ${insertFrom(typeLimits, given, 'stored')}
    ON CONFLICT (type) DO UPDATE SET ${assignments(typeLimits, columnsOf(typeLimits, 'excluded'))}
    WHERE stored IS DISTINCT FROM excluded RETURNING 1`,
);

const LIFT = statement()(
  { type: 'text' },
  ({ type }) => sql`DELETE FROM ${typeLimits} WHERE ${typeLimits.type} = ${type} RETURNING 1`,
);

function storing(type: string, { maxRunning, maxRunningPerWorkspace, rateLimit }: TypeLimits): Statement {
  if (!maxRunning && !maxRunningPerWorkspace && !rateLimit) return LIFT({ type });
  return SET({ type, maxRunning, maxRunningPerWorkspace, rateStarts: rateLimit?.starts, ratePerMs: rateLimit?.perMs });
}

/**
 * Makes this queue's limits on a starting worker's types stand for everyone. A type that the queue's options do not
 * name keeps the limits that it has, so that a worker that knows nothing of them cannot lift them.
 */
export async function storeLimits({ db, settings, notifier }: WriteContext, types: readonly string[]): Promise<void> {
  // Rows are locked in the order of their names, so that workers that start together do not deadlock.
  const statements = types.toSorted().flatMap((type) => {
    const options = settings.types.get(type);
    return options ? storing(type, options) : [];
  });
  const changes = (await db.writes.runBatch(statements)).flat();
  if (changes.length === 0) return;
  await waitForClaims(db, 'The limit');
  notifier.announce(ANY_TYPE);
}
