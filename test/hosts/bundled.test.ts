import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { afterTest } from '../support/cleanup.ts';
import { createDatabase } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { ROOT, startNode } from '../support/processes.ts';

const HOST = `
  import { createServer } from 'node:http';
  import { createWorkQueue, createWorkQueueHandler, createWorkQueuePage } from 'workqueue';

  async function main() {
    const queue = createWorkQueue({ database: process.env.DATABASE_URL, logger: { warn() {}, error() {} } });
    await queue.migrate();
    const { jobId } = await queue.enqueue({ workspaceId: 'home', type: 'task', maxAttempts: 1 });
    await queue.runDue({ handlers: { task: () => Promise.reject(new Error('HTTP 503 Service Unavailable')) } });
    await queue.retry({ workspaceId: 'home', jobId, requestedBy: 'someone', confirm() {} });
    const worker = await new Promise((resolve) => {
      const starting = queue.startWorker({ handlers: { task: () => resolve(starting) } });
    });
    await worker.stop();
    const handler = createWorkQueueHandler({ queue, viewer: () => ({ workspaceId: 'home' }), loadIncidents: () => [] });
    const page = createWorkQueuePage();
    const server = createServer((request, response) => (request.url === '/' ? page : handler)(request, response));
    server.listen(0, '127.0.0.1', () => console.log('port', String(server.address().port)));
  }
  main();`;

const REQUIRE = "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);";

for (const [format, file, js = ''] of [
  ['esm', 'host.mjs', REQUIRE],
  ['cjs', 'host.cjs'],
]) {
  serverTest(
    `a host that esbuild bundles as ${format} migrates, works a job and serves the page, away from node_modules`,
    async () => {
      const { url } = await createDatabase({ isMigrated: false });
      const directory = mkdtempSync(join(tmpdir(), 'workqueue-bundled-'));
      afterTest(() => rmSync(directory, { recursive: true }));
      const outfile = join(directory, file);
      const { warnings } = buildSync({
        stdin: { contents: HOST, resolveDir: ROOT },
        bundle: true,
        platform: 'node',
        format,
        banner: { js },
        outfile,
      });
      const run = startNode([outfile], { DATABASE_URL: url });
      const [, port] = await run.printed(/port (\d+)/);
      const get = async (path) => (await fetch(`http://127.0.0.1:${port}${path}`)).text();

      expect(await get('/')).toMatch(/<title>Work queue[\s\S]*<script type="module">.{1000}/);
      expect(await get('/graphql?query={workQueue{finishedJobs{totalCount}}}')).toBe(
        '{"data":{"workQueue":{"finishedJobs":{"totalCount":1}}}}',
      );
      expect([warnings, run.stderr]).toEqual([[], '']);
    },
  );
}

test('workqueue/queue loads no GraphQL, and has the same queue as the whole package', async () => {
  const { metafile } = buildSync({
    stdin: { contents: 'export * from "workqueue/queue"', resolveDir: ROOT },
    bundle: true,
    platform: 'node',
    write: false,
    metafile: true,
  });
  const packages = new Set(
    Object.keys(metafile.inputs).flatMap((path) => /node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []),
  );
  expect([...packages].sort()).toEqual([
    '@opentelemetry/api',
    'croner',
    'dataloader',
    'drizzle-orm',
    'postgres',
    'valibot',
  ]);

  const [lean, whole] = [await import('workqueue/queue'), await import('workqueue')];
  expect(
    Object.keys(whole)
      .filter((name) => whole[name] !== lean[name])
      .sort(),
  ).toEqual(['addWorkQueue', 'createWorkQueueHandler', 'createWorkQueuePage']);
});
