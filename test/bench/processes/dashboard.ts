import { createServer } from 'node:http';
import postgres from 'postgres';

// The handler as a host would run it, with incidents in a table.

const { url, workspaceId, entry = '../../../dist/bundle/index.js' } = JSON.parse(process.argv[2]);
const { createWorkQueue, createWorkQueueHandler } = await import(entry);
const sql = postgres(url, { max: 4 });
const handler = createWorkQueueHandler({
  queue: createWorkQueue({ database: url }),
  viewer: () => ({ workspaceId }),
  loadIncidents: (_, ids) => sql`SELECT id, title, url FROM incidents WHERE id = ANY(${ids})`,
});
const server = createServer(handler).listen(0, '127.0.0.1', () =>
  process.send(`http://127.0.0.1:${server.address().port}/graphql`),
);
