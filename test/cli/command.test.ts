import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { get } from 'node:http';
import { createDatabase } from '../support/database.ts';
import { listen } from '../support/listen.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, startHost } from '../support/platform.ts';
import { ROOT, startCommand, startNode, startSite } from '../support/processes.ts';
import { freePort } from '../support/programs.ts';
import { startProxy } from '../support/proxy.ts';
import { eventually, sleep } from '../support/waiting.ts';

async function run(args, env) {
  const started = startCommand(args, env);
  return { code: await started.exited, stdout: started.stdout, stderr: started.stderr };
}

const oneLine = (text) => expect.stringMatching(new RegExp(`^workqueue: .*${text}.*\\n$`));

test('--help and --version answer', async () => {
  const { version } = JSON.parse(readFileSync(`${ROOT}/package.json`, 'utf8'));
  expect(await run(['--version'])).toEqual({ code: 0, stdout: `${version}\n`, stderr: '' });
  expect(await run(['serve', '--help'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('--incidents TABLE'),
  });
});

test.each([
  [[], 'A command is needed'],
  [['deploy'], 'Unknown command "deploy"'],
  [['demo', '--verbose'], "Unknown option '--verbose'"],
  [['demo', '--port', 'http'], 'The port must be a number'],
  [['migrate'], 'pass --database-url or set DATABASE_URL'],
  [['migrate', '--database-url', 'localhost'], 'must start with postgres://'],
  [['migrate', '--workspace', 'a'], 'migrate does not take --workspace'],
  [['serve'], 'serve needs --workspace'],
])('%j exits with 2 and one line', async (args, message) => {
  expect(await run(args)).toEqual({ code: 2, stdout: '', stderr: oneLine(message) });
});

test('a database that is down, or a port that is taken, exits with 1 and one line without the password', async () => {
  const failed = await run(['migrate'], { DATABASE_URL: `postgres://app:hunter2@127.0.0.1:${await freePort()}/app` });
  expect(failed).toMatchObject({ code: 1, stderr: oneLine('ECONNREFUSED') });
  expect(failed.stderr).not.toContain('hunter2');

  const { port } = new URL(await listen(() => {}));
  expect(await run(['demo'], { PORT: port })).toMatchObject({ code: 1, stderr: oneLine(`Port ${port} is in use`) });
});

serverTest('serve refuses an unmigrated database, which migrate then makes ready', async () => {
  const storage = await createDatabase({ isMigrated: false });
  const env = { DATABASE_URL: storage.url };
  expect(await run(['serve', '--workspace', HOME, '--port', '0'], env)).toMatchObject({
    code: 1,
    stderr: oneLine('workqueue migrate'),
  });

  expect(await run(['migrate'], env)).toMatchObject({ code: 0, stderr: '' });
  expect(await hostOn(storage).enqueue()).toBe('1');
});

const INCIDENTS = '{ workQueue { deadJobs { nodes { incident { title url } } } } }';

serverTest(
  'serve shows one workspace on a read-only connection, only to localhost, with incidents unavailable',
  async () => {
    const host = await startHost();
    await host.runUntilDead([{ incidentId: 'inc-1' }]);
    const site = await startSite([
      'serve',
      '--workspace',
      HOME,
      '--database-url',
      `${host.url}${host.url.includes('?') ? '&' : '?'}default_transaction_read_only=on`,
    ]);

    expect((await site.request(INCIDENTS)).errors).toMatchObject([{ extensions: { code: 'INCIDENTS_UNAVAILABLE' } }]);
    expect((await site.request('{ workQueue(workspaceId: "other") { id } }')).errors).toMatchObject([
      { extensions: { code: 'FORBIDDEN' } },
    ]);
    expect(await (await fetch(site.origin)).text()).toContain('id="config">{"graphqlUrl":"/graphql"}<');
    for (const name of ['rebound.example.com', 'localhost.example.com']) {
      const [response] = await once(
        get(`${site.origin}/graphql?query={__typename}`, { headers: { host: name } }),
        'response',
      );
      expect(response.resume().statusCode).toBe(403);
    }
    site.child.kill('SIGTERM');
    expect(await site.exited).toBe(0);
  },
);

for (const [table, create, id, url] of [
  [
    'incidents',
    `CREATE TABLE incidents AS SELECT 'inc-1' AS id, workspace_id, 'Slow' AS title, '/1' AS url FROM unnest('{${HOME}}'::text[]) workspace_id`,
    'inc-1',
    '/1',
  ],
  [
    'public."Odd ""Name"',
    `CREATE VIEW "Odd ""Name" AS VALUES (7, '${HOME}', 'Slow'), (8, 'other', 'Theirs'); ALTER VIEW "Odd ""Name" RENAME column1 TO id; ALTER VIEW "Odd ""Name" RENAME column2 TO workspace_id; ALTER VIEW "Odd ""Name" RENAME column3 TO title`,
    '7',
    null,
  ],
  [
    'Tickets',
    `CREATE TABLE tickets AS SELECT '550e8400-e29b-41d4-a716-446655440000'::uuid AS id, '${HOME}' AS workspace_id, 'Slow' AS title`,
    '550e8400-e29b-41d4-a716-446655440000',
    null,
  ],
]) {
  serverTest(`serve reads incidents from ${table}`, async () => {
    const host = await startHost();
    await host.sql.unsafe(create);
    await host.runUntilDead([{ incidentId: '8' }, { incidentId: 'not an id' }, { incidentId: id }]);
    const site = await startSite(['serve', '--workspace', HOME, '--incidents', table], { DATABASE_URL: host.url });

    const nodes = [{ incident: { title: 'Slow', url } }, { incident: null }, { incident: null }];
    expect(await site.request(INCIDENTS)).toEqual({ data: { workQueue: { deadJobs: { nodes } } } });
  });
}

serverTest('a wrong table of incidents is refused at start-up', async () => {
  const host = await startHost();
  for (const [table, message] of [
    ['nowhere', 'no table or view named "nowhere"'],
    ['workqueue.jobs', 'has no column "title"'],
    ['x; DROP SCHEMA workqueue CASCADE', '--incidents'],
  ]) {
    const args = ['serve', '--workspace', HOME, '--port', '0', '--incidents', table];
    expect(await run(args, { DATABASE_URL: host.url })).toMatchObject({ code: 1, stderr: oneLine(message) });
  }
  expect(await host.enqueue()).toBe('1');
});

serverTest('a table of incidents that the role cannot read is refused at start-up', async () => {
  const host = await startHost();
  await host.sql`CREATE TABLE incidents (id text, workspace_id text, title text)`;
  await host.sql`GRANT USAGE ON SCHEMA workqueue TO pg_monitor`;
  await host.sql`GRANT SELECT ON ALL TABLES IN SCHEMA workqueue TO pg_monitor`;
  const url = new URL(host.url);
  url.searchParams.set('role', 'pg_monitor');

  expect(
    await run(['serve', '--workspace', HOME, '--port', '0', '--incidents', 'incidents'], { DATABASE_URL: url.href }),
  ).toMatchObject({
    code: 1,
    stderr: oneLine('incidents cannot be read.*permission denied'),
  });
});

serverTest('serve names the workspaces that have work when the one that it was given has none', async () => {
  const host = await startHost();
  await host.enqueue();
  const [right, wrong] = await Promise.all(
    [HOME, 'hmoe'].map((id) => startSite(['serve', '--workspace', id], { DATABASE_URL: host.url })),
  );

  await eventually(() =>
    expect(wrong.stderr).toEqual(oneLine('"hmoe" has no queued, running or dead jobs. These have: "home".')),
  );
  expect(right.stderr).toBe('');
});

for (const command of ['serve', 'demo']) {
  serverTest(`after an outage, the next read of ${command} works`, async () => {
    const host = await startHost();
    await host.sql`CREATE TABLE incidents AS SELECT 'inc-101' AS id, 'storefront' AS workspace_id, 'Slow' AS title`;
    await host.runUntilDead([{ workspaceId: 'storefront', incidentId: 'inc-101' }]);
    const proxy = await startProxy(host.url);
    const args = command === 'serve' ? ['--workspace', 'storefront', '--incidents', 'incidents'] : [];
    const site = await startSite([command, ...args, '--database-url', proxy.url]);
    expect((await site.request(INCIDENTS)).errors).toBeUndefined();

    proxy.goDown();
    // Each failure lengthens the driver's wait before it connects again.
    for (const endsAt = performance.now() + 8000; performance.now() < endsAt; await sleep(20))
      expect((await site.request(INCIDENTS)).errors).toBeDefined();
    proxy.comeBack();
    // No person is quicker than this.
    await sleep(200);
    expect((await site.request(INCIDENTS)).errors).toBeUndefined();
  });
}

test('importing the package loads neither PGlite, GraphiQL nor the demo', async () => {
  // The bundled files name their sources in comments.
  const loadedBy = async (...modules) => {
    const script = `(await import('node:module')).registerHooks({ load(url, context, next) {
      const loaded = next(url, context);
      const [part] = /pglite(?=\\/dist)|render-graphiql(?=\\/esm)|dist\\/demo/.exec(url + loaded.source) ?? [];
      if (part) console.log(part);
      return loaded;
    } });
    for (const name of ${JSON.stringify(modules)}) await import(name);`;
    const run = startNode(['--input-type=module', '--eval', script]);
    expect(await run.exited).toBe(0);
    return [...new Set(run.stdout.match(/.+/g))].sort();
  };
  const demo = readdirSync(`${ROOT}/dist/bundle`).find((name) => name.startsWith('demo-'));
  const lazy = [`./dist/bundle/${demo}`, '@electric-sql/pglite', '@graphql-yoga/render-graphiql'];

  expect(await loadedBy('workqueue')).toEqual([]);
  expect(await loadedBy(...lazy)).toEqual(['dist/demo', 'pglite', 'render-graphiql']);
});
