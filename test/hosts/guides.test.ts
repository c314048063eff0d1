import { join } from 'node:path';
import { transformSync } from 'esbuild';
import { OverviewDocument } from '../../src/page/data/operations.generated.ts';
import { createDatabase } from '../support/database.ts';
import { blocksOf } from '../support/markdown.ts';
import { serverTest } from '../support/needs.ts';
import { startHost } from '../support/platform.ts';
import { startNode } from '../support/processes.ts';
import { freePort } from '../support/programs.ts';
import { scratchProject } from '../support/scratch.ts';
import { eventually } from '../support/waiting.ts';

const toJavaScript = (source) => transformSync(source, { loader: 'ts' }).code;

serverTest("the guide's files work: its test passes, and its worker runs a job that its server reports", async () => {
  const { url } = await createDatabase({ isMigrated: false });
  const port = await freePort();
  const files = blocksOf('docs/guide.md', 'ts').map((source) => [
    /^\/\/ (\S+)\.ts\n/.exec(source)[1].concat('.js'),
    toJavaScript(source.replace('4000', port)),
  ]);
  const project = scratchProject(Object.fromEntries(files));
  const start = (name) => startNode([join(project, name)], { DATABASE_URL: url });

  const tested = start('jobs.test.js');
  expect([await tested.exited, tested.stderr]).toEqual([0, expect.stringMatching(/^workqueue: a job is dead .*\n$/)]);
  expect(tested.stdout).toMatch(/pass 1/);

  const worker = start('worker.js');
  start('server.js');
  const address = `http://127.0.0.1:${port}`;
  await eventually(() => fetch(`${address}/incidents`, { method: 'POST' }));
  await worker.printed('Investigating inc-1');
  await eventually(async () =>
    expect(await (await fetch(`${address}/graphql?query={workQueue{finishedJobs{totalCount}}}`)).text()).toContain(
      '"totalCount":1',
    ),
  );
  expect(await (await fetch(address)).text()).toContain('<title>Work queue');
  worker.child.kill('SIGTERM');
  expect(await worker.exited).toBe(0);
});

serverTest("the embedding guide's schema answers the page's first query", async () => {
  const host = await startHost();
  await host.runUntilDead([{ incidentId: 'inc-1' }]);
  const source = `
    import { graphql } from 'graphql';
    import { createWorkQueue } from 'workqueue';
    const queue = createWorkQueue({ database: process.env.DATABASE_URL });
    const findIncidents = (workspaceId, ids) => ids.map((id) => ({ id, workspaceId, title: 'Slow' }));
    ${blocksOf('docs/embedding.md', 'ts').find((block) => block.includes('builder.toSchema()'))}
    const reply = await graphql({ schema, source: ${JSON.stringify(String(OverviewDocument))}, contextValue: { user: { workspaceId: 'home' } } });
    console.log(JSON.stringify(reply));`;
  const run = startNode([join(scratchProject({ 'host.js': toJavaScript(source) }), 'host.js')], {
    DATABASE_URL: host.url,
  });
  const { data, errors } = JSON.parse((await run.printed(/.*\n/))[0]);

  expect([errors, data.workQueue.deadJobs.nodes[0].incident]).toEqual([
    undefined,
    { title: 'Slow', url: '/incidents/inc-1' },
  ]);
});
