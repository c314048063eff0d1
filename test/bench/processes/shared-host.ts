import { createServer } from 'node:http';
import postgres from 'postgres';
import { createWorkQueue, createWorkQueueHandler } from '../../../dist/bundle/index.js';

// One process with one pool, as in the README: it serves every workspace's reads, and enqueues at /enqueue.

const sql = postgres(JSON.parse(process.argv[2]).url);
const queue = createWorkQueue({ database: sql });
const handler = createWorkQueueHandler({
  queue,
  viewer: ({ headers }) => (headers.get('x-workspace') ? { workspaceId: headers.get('x-workspace') } : null),
  loadIncidents: (_, ids) => sql`SELECT id, title, url FROM incidents WHERE id = ANY(${ids})`,
});
const server = createServer(async (request, response) => {
  if (request.url === '/enqueue')
    response.end(JSON.stringify(await queue.enqueue({ workspaceId: 'busy', type: 'task' })));
  else await handler(request, response);
}).listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
