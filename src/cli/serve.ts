import postgres from 'postgres';
import { createWorkQueue, createWorkQueueHandler, createWorkQueuePage } from '../index.js';
import { LIMITS } from '../model/limits.js';
import type { ServeCommand } from './arguments.js';
import { incidentsIn } from './incident-table.js';
import { serveUntilStopped } from './loopback.js';

/** Reporting no incident would say that it was deleted. */
function unavailable(): never {
  throw new Error('No table of incidents was given. Pass --incidents TABLE to show them.');
}

export function serve({ databaseUrl, port, workspaceId, incidents }: ServeCommand): Promise<void> {
  return serveUntilStopped(port, async () => {
    const sql = postgres(databaseUrl, { max: 4, connect_timeout: 5, query_timeout: LIMITS.readMs / 1000 });
    const queue = createWorkQueue({ database: sql });
    // A wrong or unmigrated database is reported now, not on the first request.
    await queue.count({ workspaceId });
    const loadIncidents = incidents === undefined ? unavailable : await incidentsIn(sql, incidents);
    const graphql = createWorkQueueHandler({ queue, viewer: () => ({ workspaceId }), loadIncidents, graphiql: true });
    const page = createWorkQueuePage();
    return {
      listener: (request, response) => (request.url?.split('?')[0] === '/' ? page : graphql)(request, response),
      paths: { Page: '/', GraphiQL: '/graphql' },
      close: () => queue.close().then(() => sql.end({ timeout: 1 })),
    };
  });
}
