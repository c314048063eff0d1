import postgres from 'postgres';
import { createWorkQueue, createWorkQueueHandler, createWorkQueuePage, type WorkQueue } from '../index.js';
import { LIMITS } from '../model/limits.js';
import type { ServeCommand } from './arguments.js';
import { incidentsIn } from './incident-table.js';
import { serveUntilStopped } from './loopback.js';

/** Reporting no incident would say that it was deleted. */
function unavailable(): never {
  throw new Error('No table of incidents was given. Pass --incidents TABLE to show them.');
}

const NAMED_WORKSPACES = 5;

/** A mistyped workspace looks just like an idle one, so this names those that have work. */
async function hintFor(queue: WorkQueue, workspaceId: string): Promise<string | undefined> {
  const busy = [...new Set((await queue.stats()).map((row) => row.workspaceId))];
  if (busy.includes(workspaceId)) return undefined;
  const named = busy.slice(0, NAMED_WORKSPACES).map((id) => JSON.stringify(id));
  const others = busy.length > named.length ? ` and ${busy.length - named.length} more` : '';
  const hint = `workqueue: the workspace ${JSON.stringify(workspaceId)} has no queued, running or dead jobs.`;
  return busy.length === 0 ? `${hint} Nor has any other.` : `${hint} These have: ${named.join(', ')}${others}.`;
}

export function serve({ databaseUrl, port, workspaceId, incidents }: ServeCommand): Promise<void> {
  return serveUntilStopped(port, async () => {
    // After an outage, the driver would otherwise wait up to 20 seconds before it connects again.
    const sql = postgres(databaseUrl, {
      max: 4,
      backoff: 0.1,
      connect_timeout: 5,
      query_timeout: LIMITS.readMs / 1000,
    });
    const queue = createWorkQueue({ database: sql });
    // A wrong or unmigrated database is reported now, not on the first request.
    const hint = await hintFor(queue, workspaceId);
    const loadIncidents = incidents === undefined ? unavailable : await incidentsIn(sql, incidents);
    if (hint) console.error(hint);
    const graphql = createWorkQueueHandler({ queue, viewer: () => ({ workspaceId }), loadIncidents, graphiql: true });
    const page = createWorkQueuePage();
    return {
      listener: (request, response) => (request.url?.split('?')[0] === '/' ? page : graphql)(request, response),
      paths: { Page: '/', GraphiQL: '/graphql' },
      close: () => queue.close().then(() => sql.end({ timeout: 1 })),
    };
  });
}
