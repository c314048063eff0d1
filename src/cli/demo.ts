import { startPlatform } from '../demo/platform.js';
import type { DemoCommand } from './arguments.js';
import { startEmbeddedDatabase } from './embedded-database.js';
import { serveUntilStopped } from './loopback.js';

export function demo({ databaseUrl, port }: DemoCommand): Promise<void> {
  return serveUntilStopped(port, async () => {
    const database =
      databaseUrl === undefined
        ? await startEmbeddedDatabase()
        : { url: databaseUrl, stop: async (): Promise<void> => {} };
    const platform = await startPlatform(database.url);
    return {
      listener: platform.listener,
      paths: { Page: '/', GraphiQL: '/graphql', 'An incident': '/incidents/inc-101' },
      close: () => platform.close().then(database.stop),
    };
  });
}
