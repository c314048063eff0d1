import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse, validate } from 'graphql';
import { LIMITS } from '../../dist/model/limits.js';
import { createDatabase } from '../support/database.ts';
import { blocksOf, PAGES, textOf } from '../support/markdown.ts';
import { serverTest } from '../support/needs.ts';
import { ROOT } from '../support/processes.ts';
import { README_OUTPUT, runReadmeExample } from '../support/readme-example.ts';
import { servedSchema } from '../support/schema.ts';
import { scratchProject } from '../support/scratch.ts';

/** Compiles these files as a strict host would, and gives the compiler's complaints. */
function compile(files) {
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: 'nodenext',
    target: 'es2022',
    types: ['node'],
  };
  const shared = ['surroundings.d.ts', 'tables.ts'].map((name) => [name, textOf(`test/docs/${name}`)]);
  const project = scratchProject({
    ...files,
    ...Object.fromEntries(shared),
    'tsconfig.json': JSON.stringify({ compilerOptions }),
  });
  const { status, stdout, stderr } = spawnSync(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc')], {
    cwd: project,
    encoding: 'utf8',
  });
  return { status, output: stdout + stderr };
}

test('the code in the docs compiles in a strict host', () => {
  // A block that starts with the name of its file may be imported by the others.
  const files = PAGES.flatMap((page) =>
    blocksOf(page, 'ts').map((code, index) => [
      /^\/\/ (\S+\.ts)\n/.exec(code)?.[1] ?? `${page}.${index}.ts`,
      `${code}\nexport {};`,
    ]),
  );
  expect(files.length).toBeGreaterThan(8);
  expect(compile(Object.fromEntries(files))).toEqual({ status: 0, output: '' });
});

test('strict hosts need no cast, and a wrong payload, context or incident row does not compile', () => {
  expect(compile({ 'hosts.ts': textOf('test/docs/strict-hosts.ts') })).toEqual({ status: 0, output: '' });
});

test('the queries in the docs are valid', () => {
  const queries = PAGES.flatMap((page) => blocksOf(page, 'graphql'));
  expect(queries.length).toBeGreaterThanOrEqual(3);
  expect(queries.flatMap((query) => validate(servedSchema(), parse(query)))).toEqual([]);
});

test('every link in the docs leads to a published file, and to a heading that it has', () => {
  const anchorsOf = (page) =>
    [...textOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const links = PAGES.flatMap((page) =>
    [
      ...textOf(page)
        .replace(/```[\s\S]*?```/g, '')
        .matchAll(/\]\((?!http)([^)#]*)(?:#([^)]*))?\)/g),
    ].map(([, target, anchor]) => ({
      path: target ? join(dirname(page), target) : page,
      anchor,
    })),
  );
  const published = ['README.md', ...JSON.parse(textOf('package.json')).files];
  const leadsSomewhere = ({ path, anchor }) =>
    existsSync(join(ROOT, path)) &&
    published.includes(path.split('/')[0]) &&
    (!anchor || anchorsOf(path).includes(anchor));

  expect(links.length).toBeGreaterThan(8);
  expect(links.filter((link) => !leadsSomewhere(link))).toEqual([]);
});

test('the docs state the range of each peer as it is', () => {
  const peers = Object.entries(JSON.parse(textOf('package.json')).peerDependencies);
  const rows = textOf('docs/embedding.md').replaceAll('\\|', '|').split('\n');

  expect(
    peers.filter(([name, range]) => !rows.some((row) => row.includes(`\`${name}\``) && row.includes(`\`${range}\``))),
  ).toEqual([]);
});

/** The start of each limit's row on its page. */
const LIMIT_ROWS = {
  nameLength: 'A workspace, type',
  descriptionLength: 'A description',
  errorLength: 'A stored error',
  searchLength: 'A search',
  reasonLength: "A pause's reason",
  progressLength: 'A line of progress',
  runDueAttempts: 'Attempts in one `runDue`',
  runDueAttemptsOfJob: 'Attempts of one job in one `runDue`',
  cronLength: 'A cron expression',
  typeLimit: '`maxRunning`',
  payloadBytes: "A payload's JSON",
  payloadDepth: "A payload's nesting",
  batchJobs: 'Jobs in one `enqueueMany`',
  batchLength: 'Payloads and descriptions',
  attempts: "A job's attempts",
  concurrency: "A worker's concurrency",
  filterValues: 'Values in a filter',
  pageSize: 'A page',
  idsPerLookup: 'Ids in `jobs`',
  selectedIds: 'Ids in a bulk action',
  readMs: 'One read',
  rowsPerRequest: 'Rows that one request',
  waitMs: 'The wait for a turn',
  waitingPerWorkspace: 'Requests of one workspace',
  waitingInAll: 'Requests of all workspaces',
  requestBytes: "A request's body",
  requestValues: 'JSON values',
  bodyMs: 'The time for a body',
  replyBytes: 'A reply',
  queryTokens: 'Tokens',
  queryNameLength: 'A name or alias',
  queryDefinitions: 'Operations and fragments',
  queryDepth: 'Depth',
  queryFields: 'Fields',
  queryAliases: 'Aliases',
  queryRepetition: 'Repetition',
  queryCost: 'Cost',
};

test('the docs state every limit in its own row', () => {
  const rows = textOf('docs/limits.md').split('\n');
  const stated = Object.keys(LIMITS).map((name) => {
    const limit = rows.find((row) => row.startsWith(`| ${LIMIT_ROWS[name]}`))?.split('|')[2];
    return [name, Number.parseInt(limit?.replaceAll(',', ''), 10)];
  });
  expect(Object.fromEntries(stated)).toEqual(LIMITS);
});

serverTest("the README's example runs a job and answers about it", async () => {
  const { url } = await createDatabase({ isMigrated: false });
  expect(await runReadmeExample(scratchProject({}), url)).toBe(README_OUTPUT);
});
