import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import postgres from 'postgres';
import { startCluster, withDatabase } from '../support/cluster.ts';
import { ROOT } from '../support/processes.ts';
import { freePort } from '../support/programs.ts';
import { README_OUTPUT, runReadmeExample } from '../support/readme-example.ts';
import { eventually } from '../support/waiting.ts';

// Installs the package as a host would. It needs the registry, so CI runs it and `npm test` does not.

const work = mkdtempSync(join(tmpdir(), 'workqueue-package-'));
const cluster = await startCluster();

/** Any warning fails the check, unless it is about the machine's own npm settings. */
function npm(cwd, ...args) {
  const { status, stdout, stderr } = spawnSync('npm', [...args, '--loglevel=warn', '--no-update-notifier'], {
    cwd,
    encoding: 'utf8',
  });
  assert.equal(status, 0, stderr);
  // From git, npm first installs the tools that build the package, and their warnings are not the package's.
  if (args[0] === 'install' && !args.at(-1).startsWith('git+'))
    assert.doesNotMatch(stderr, /npm warn (?!Unknown \w+ config)/);
  return stdout;
}

function install(name, source, ...args) {
  const project = join(work, name);
  mkdirSync(project);
  // The package's one install script builds it, which only an install from git needs.
  const allowScripts = { [source]: source.startsWith('git+') };
  writeFileSync(join(project, 'package.json'), JSON.stringify({ type: 'module', allowScripts }));
  npm(project, 'install', '--engine-strict', '--no-audit', '--no-fund', source, ...args);
  return project;
}

async function createDatabase(name) {
  const admin = postgres(cluster.url);
  await admin`CREATE DATABASE ${admin(name)}`.finally(admin.end);
  return withDatabase(cluster.url, name);
}

async function checkExample(project) {
  assert.equal(await runReadmeExample(project, await createDatabase(basename(project))), README_OUTPUT);
}

async function checkDemo(project) {
  const port = await freePort();
  const demo = spawn('npx', ['--no', 'workqueue', 'demo', '--port', port], {
    cwd: project,
    detached: true,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  try {
    const get = async (path) =>
      (
        await fetch(`http://127.0.0.1:${port}${path}`, {
          headers: { accept: path === '/graphql' ? 'text/html' : 'application/json' },
        })
      ).text();
    await eventually(
      async () => assert.match(await get('/graphql?query={workQueue{deadJobs{pageInfo{hasNextPage}}}}'), /true/),
      90_000,
    );
    assert.match(await get('/'), /<title>Work queue/);
    assert.match(await get('/graphql'), /OnlyThisIncident/);
  } finally {
    process.kill(-demo.pid, 'SIGINT');
    await once(demo, 'exit');
  }
}

try {
  const [{ filename, files }] = JSON.parse(npm(ROOT, 'pack', '--json', '--pack-destination', work));
  const paths = files.map(({ path }) => path);
  for (const path of [
    'dist/bundle/index.js',
    'dist/index.d.ts',
    'dist/queue.d.ts',
    'drizzle/meta/_journal.json',
    'schema.graphql',
  ])
    assert.ok(paths.includes(path), path);
  assert.deepEqual(
    paths.filter((path) => /^(test|src)\//.test(path)),
    [],
  );
  const tarball = join(work, filename);

  // The lowest version in each peer's range, and whatever is newest in it.
  const peers = Object.entries(JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).peerDependencies);
  const hosts = {
    oldest: [...peers.map(([name, range]) => `${name}@${/\d+\.\d+\.\d+/.exec(range)[0]}`), 'postgres@3.4'],
    middle: ['graphql@16', 'postgres@4.2'],
    newest: [...peers.map(([name, range]) => `${name}@${range}`), 'postgres@latest'],
  };
  for (const [name, packages] of Object.entries(hosts)) {
    const project = install(name, tarball, ...packages);
    copyFileSync(join(ROOT, 'test/package/host.ts'), join(project, 'host.ts'));
    const env = { ...process.env, DATABASE_URL: await createDatabase(name) };
    const { status, stdout, stderr } = spawnSync(process.execPath, ['host.ts'], {
      cwd: project,
      env,
      encoding: 'utf8',
      timeout: 60_000,
    });
    assert.deepEqual([status, stderr], [0, '']);
    console.log(`The ${name} host works: ${stdout.trim()}`);
  }

  // The host brings a graphql of its own, older than ours.
  const sources = { tarball: [tarball, 'graphql@16.10.0'], git: [`git+${pathToFileURL(ROOT)}`] };
  for (const [name, args] of Object.entries(sources)) {
    const project = install(name, ...args);
    await checkDemo(project);
    await checkExample(project);
    const installed = Object.keys(JSON.parse(readFileSync(join(project, 'package-lock.json'), 'utf8')).packages);
    assert.deepEqual(
      installed.filter((path) => path.endsWith('node_modules/graphql')),
      ['node_modules/graphql'],
    );
    console.log(`From ${name}: the demo and the README's example run, on one copy of graphql.`);
  }

  const lean = install('lean', tarball, '--omit=optional');
  assert.ok(!existsSync(join(lean, 'node_modules/@graphql-yoga/render-graphiql')));
  await checkExample(lean);
  const refusal = spawnSync('npx', ['--no', 'workqueue', 'demo', '--port', '0'], {
    cwd: lean,
    encoding: 'utf8',
    timeout: 60_000,
  });
  assert.match(refusal.stderr, /^workqueue: The demo needs the optional packages/m);
  console.log("Without the optional packages: the README's example runs, and the demo says what it needs.");
} finally {
  await cluster.remove();
  rmSync(work, { recursive: true });
}
