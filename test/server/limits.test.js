import { getIntrospectionQuery } from 'graphql';
import { listen } from '../support/listen.js';
import { startHost } from '../support/platform.js';
import { startScript } from '../support/processes.js';
import { times } from '../support/waiting.js';

const repeat = (count, make) => times(count, make).join(' ');
const cycle = (levels, size) =>
  times(levels, Number).reduce((inner) => `deadJobs(first: ${size}) { nodes { incident { ${inner} } } }`, 'id');
const doubling = `${repeat(40, (level) => `fragment F${level} on Query { ...F${level + 1} ...F${level + 1} }`)} fragment F40 on Query { __typename }`;

const REFUSED = {
  'deep nesting': [`{ workQueue { ${cycle(8, 1)} } }`, 'depth limit of 20'],
  'nesting past the stack': [`{ ${'a {'.repeat(4900)} b ${'}'.repeat(4901)}`, 'depth limit of 20'],
  'many aliases': [`{ ${repeat(201, (index) => `a${index}: __typename`)} }`, 'alias limit of 200'],
  'many fields': [`{ ${'__typename '.repeat(2001)} }`, 'field limit of 2000'],
  'many unused fields': [`{ __typename } fragment F on Query { ${'__typename '.repeat(2001)} }`, 'field limit of 2000'],
  'fragments that double': [`{ ...F0 } ${doubling}`, 'field limit of 2000'],
  'many tokens': [`{ nodes(ids: [${'"a" '.repeat(15_000)}]) { id } }`, 'token limit of 15000'],
  'the cycle': [`{ workQueue { ${cycle(3, 500)} } }`, 'cost limit of 200000'],
  'the cycle, sized by a variable': [
    `query ($n: Int) { workQueue { ${cycle(3, '$n')} } }`,
    'cost limit of 200000',
    { n: 500 },
  ],
  'the cycle, sized by a default': [
    `query ($n: Int = 500) { workQueue { ${cycle(3, '$n')} } }`,
    'cost limit of 200000',
  ],
  'many ids': [
    'query ($ids: [ID!]!) { nodes(ids: $ids) { id } }',
    '"ids" must have at most 500 items',
    { ids: times(501, String) },
  ],
  'many job ids': [
    'query ($ids: [String!]!) { workQueue { jobs(jobIds: $ids) { id } } }',
    '"jobIds" must have at most 500 items',
    { ids: times(501, String) },
  ],
  'a long search': [
    `{ workQueue { deadJobs(filter: { search: "${'x'.repeat(501)}" }) { totalCount } } }`,
    '"filter.search" must be at most 500 characters',
  ],
  'many groups': [
    '{ workQueue { failureGroups(first: 501) { type } } }',
    '"first" must be a whole number between 0 and 500',
  ],
};

test('a query past a limit is refused by name, under a small memory cap and without a database', async () => {
  const run = startScript(
    'postgres://127.0.0.1:1/unused',
    `const handler = createWorkQueueHandler({ queue, viewer: () => ({ workspaceId: 'home' }), loadIncidents: () => [] });
     const { json } = await import('node:stream/consumers');
     for (const [query, , variables] of await json(process.stdin)) {
       const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify({ query, variables }) };
       console.log(await (await handler.fetch('http://localhost/graphql', request)).text());
     }`,
    { nodeOptions: ['--max-old-space-size=64'] },
  );
  run.child.stdin.end(JSON.stringify(Object.values(REFUSED)));

  expect([await run.exited, run.stderr]).toEqual([0, '']);
  expect(
    run.stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).errors),
  ).toMatchObject(
    Object.values(REFUSED).map(([, message]) => [
      { message: expect.stringContaining(message), extensions: { code: 'BAD_USER_INPUT' } },
    ]),
  );
});

test('circular fragments are named as such', async () => {
  const { errors } = await (await startHost()).request(
    '{ ...A } fragment A on Query { ...B } fragment B on Query { ...A }',
  );
  expect(errors[0].message).toContain('Cannot spread fragment');
});

test('a body over 1 MB is refused by name, whether or not it states its length', async () => {
  const url = `${await listen((await startHost()).handler)}/graphql`;
  const text = JSON.stringify({ query: `{ __typename } #${'x'.repeat(1_000_000)}` });
  for (const body of [text, new Blob([text]).stream()]) {
    const response = await fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
      duplex: 'half',
    });
    expect([response.status, await response.text()]).toEqual([413, expect.stringContaining('limit of 1000000 bytes')]);
  }
});

test("GraphiQL's introspection and large ordinary screens stay within the limits", async () => {
  const host = await startHost();
  host.addIncident({ id: 'inc-1', title: 'Slow' });
  await host.runUntilDead(
    times(500, () => ({ incidentId: 'inc-1' })),
    500,
  );
  const job =
    'id __typename jobId type description priority workflowId agent attempts lastError enqueuedAt incident { id __typename title url }';
  const list = (name, more) =>
    `${name}(first: 500) { totalCount edges { cursor node { ${job} ${more} } } pageInfo { hasNextPage endCursor } }`;

  for (const query of [
    getIntrospectionQuery({ inputValueDeprecation: true, schemaDescription: true }),
    `{ workQueue { ${list('deadJobs', 'failureGroup { pattern jobCount incidents { id title url } } retry { job { id } }')} ${list('queuedJobs', 'waitReason')} ${list('processingJobs', '')} } }`,
    `{ workQueue { deadJobs { nodes { incident { deadJobs { nodes { ${job} } } } } } } }`,
  ]) {
    expect((await host.request(query)).errors).toBeUndefined();
  }
});
