import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterTest } from './cleanup.ts';

/** Serves on a free loopback port until the test ends, and gives the origin. */
export async function listen(listener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  afterTest(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
