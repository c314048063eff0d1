import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';

/** A page on any site can point a name of its own at 127.0.0.1, and only the Host header gives that away. */
const OWN_HOST = /^(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?$/i;

export interface Site {
  listener: RequestListener;
  /** What to print, by label: paths on this server. */
  paths: Record<string, string>;
  close(): Promise<void>;
}

/** Serves on loopback until Ctrl-C. The port is taken first, so that a busy one fails before any work is done. */
export async function serveUntilStopped(port: number, open: () => Promise<Site>): Promise<void> {
  // The listeners stay: under npm, one Ctrl-C arrives twice.
  const stopped = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
  const server = createServer().listen(port, '127.0.0.1');
  await once(server, 'listening').catch((error) => {
    throw error.code === 'EADDRINUSE'
      ? new Error(`Port ${port} is in use. Choose another with --port or PORT.`)
      : error;
  });

  const opening = open();
  server.on('request', async (request, response) => {
    if (!OWN_HOST.test(request.headers.host ?? ''))
      response.writeHead(403).end('This server answers only to localhost.\n');
    else (await opening).listener(request, response);
  });
  const site = await opening;
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const lines = Object.entries(site.paths).map(([label, path]) => `  ${label.padEnd(12)}${origin}${path}`);
  console.log(`workqueue is running. Ctrl-C stops it.\n\n${lines.join('\n')}\n`);

  await stopped;
  server.close().closeAllConnections();
  await site.close();
}
