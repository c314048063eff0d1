import { sql } from 'drizzle-orm';
import { agentsServedBy } from '../db/eligibility.js';
import { assignments } from '../db/rows.js';
import { QUEUED_INDEX, queuedJobs } from '../db/schema/queued-jobs.js';
import { statement } from '../db/statement.js';
import { NOW } from '../db/time.js';
import type { Claimant } from './claim.js';
import type { WriteContext } from './write-context.js';

const ADVANCE = statement()(
  { types: 'text[]', agent: 'text', workspaceId: 'text' },
  ({ types, agent, workspaceId }) => sql`
    UPDATE ${queuedJobs} SET ${assignments(queuedJobs, { runAt: sql`least(${queuedJobs.runAt}, ${NOW})`, isReady: sql`true` })}
    WHERE ${queuedJobs.id} = (
      SELECT ${queuedJobs.id} FROM ${queuedJobs}
      WHERE ${QUEUED_INDEX.scheduled} AND ${queuedJobs.type} = ANY(${types}) AND ${queuedJobs.agent} = ANY(${agentsServedBy(agent)})
        AND ${queuedJobs.workspaceId} = coalesce(${workspaceId}, ${queuedJobs.workspaceId})
      ORDER BY ${queuedJobs.runAt}, ${queuedJobs.id} LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
    )
    RETURNING 1`,
);

/** Makes the claimant's next scheduled job due now, and says whether there was one. For tests, where it stands in for waiting. */
export async function advanceToNextJob({ db }: WriteContext, claimant: Claimant, types: string[]): Promise<boolean> {
  return (await db.claims.run(ADVANCE({ ...claimant, types }))).length > 0;
}
