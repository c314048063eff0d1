import { request as httpRequest } from 'node:http';
import { getIntrospectionQuery } from 'graphql';
import { listen } from '../support/listen.ts';
import { startHost } from '../support/platform.ts';
import { startScript } from '../support/processes.ts';
import { sleep, times } from '../support/waiting.ts';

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
  'the cycle': [`{ workQueue { ${cycle(3, 500)} } }`, 'cost limit of 100000'],
  'the cycle, sized by a variable': [
    `query ($n: Int) { workQueue { ${cycle(3, '$n')} } }`,
    'cost limit of 100000',
    { n: 500 },
  ],
  'the cycle, sized by a default': [
    `query ($n: Int = 500) { workQueue { ${cycle(3, '$n')} } }`,
    'cost limit of 100000',
  ],
  'a long alias': [`{ workQueue { deadJobs { nodes { ${'a'.repeat(100_000)}: type } } } }`, 'name length limit of 255'],
  'a long variable name': [`query ($${'v'.repeat(256)}: Int) { __typename }`, 'name length limit of 255'],
  'aliases in every row': [
    `{ workQueue { deadJobs(first: 500) { nodes { ${repeat(200, (index) => `a${index}: description`)} } } } }`,
    "cost limit of 100000, which bounds the reply's size",
  ],
  'aliases in introspection': [
    `{ __schema { types { fields { type { fields { ${repeat(50, (index) => `a${index}: description`)} } } } } } }`,
    'cost limit of 100000',
  ],
  'a repeated field': [`{ ${'__typename '.repeat(200)} }`, 'repetition limit of 10000'],
  'repeated long arguments': [
    `{ ${`node(id: "${'x'.repeat(5000)}") { id } `.repeat(3)} }`,
    'repetition limit of 10000',
  ],
  'many operations': [repeat(101, (index) => `query Q${index} { __typename }`), 'operation and fragment limit of 100'],
  'nested inline fragments': [`{ ${'... { '.repeat(50)} __typename ${'}'.repeat(51)}`, 'depth limit of 20'],
  'a nested value': [`{ nodes(ids: ${'['.repeat(5000)}${']'.repeat(5000)}) { id } }`, 'depth limit of 20'],
  'many values': ['{ __typename }', 'limit of 10000 JSON values', { unused: times(300_000, () => ({})) }],
  'many searches': [
    `{ workQueue { ${repeat(200, (index) => `a${index}: queuedJobs(filter: { search: "x${index}" }) { totalCount }`)} } }`,
    'limit of 5000 rows',
  ],
  'a wrong size in every row': [
    '{ workQueue { deadJobs(first: 500) { nodes { lastError(maxLength: 4001) } } } }',
    'lastError: "maxLength" must be a whole number between 0 and 4000',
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
     for (const body of await json(process.stdin)) {
       const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body };
       console.log(await (await handler.fetch('http://localhost/graphql', request)).text());
     }`,
    { nodeOptions: ['--max-old-space-size=64'] },
  );
  // The bodies go as text, so that the cap is left to the handler and not used up by the script's own copy of their values.
  run.child.stdin.end(
    JSON.stringify(Object.values(REFUSED).map(([query, , variables]) => JSON.stringify({ query, variables }))),
  );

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

test('a body over 1 MB is refused by name, with either method, whether or not it states its length', async () => {
  const url = `${await listen((await startHost()).handler)}/graphql`;
  const text = JSON.stringify({ query: `{ __typename } #${'x'.repeat(1_000_000)}` });
  const refusal = [413, expect.stringContaining('limit of 1000000 bytes')];
  for (const method of ['POST', 'QUERY']) {
    for (const body of [text, new Blob([text]).stream()]) {
      const headers = { 'content-type': 'application/json' };
      const response = await fetch(url, { method, headers, body, duplex: 'half' });
      expect([response.status, await response.text()]).toEqual(refusal);
    }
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

test('a reply is limited by its bytes, escapes included, and one within the limit is whole', async () => {
  const host = await startHost();
  await host.enqueueMany([
    ...times(500, () => ({ type: 'plain', description: 'é'.repeat(4000) })),
    ...times(500, () => ({ type: 'escaped', description: '\u0001'.repeat(4000) })),
  ]);
  const request = (type, fields) =>
    host.request(`{ workQueue { queuedJobs(first: 500, filter: { types: ["${type}"] }) { nodes { ${fields} } } } }`);
  const refusal = {
    errors: [{ message: expect.stringContaining('limit of 10000000 bytes'), extensions: { code: 'BAD_USER_INPUT' } }],
  };

  expect((await request('plain', 'description a: description')).data.workQueue.queuedJobs.nodes).toHaveLength(500);
  expect(await request('plain', 'description a: description b: description')).toEqual(refusal);
  expect(await request('escaped', 'description')).toEqual(refusal);
});

test('the cost of a list that no argument sizes is checked with its real length', async () => {
  const host = await startHost();
  await host.enqueueMany(times(400, (index) => ({ type: `type-${index}` })));
  const request = (fields) => host.request(`{ workQueue { summaries { activity { ${fields} } } } }`);

  expect((await request('died')).data.workQueue.summaries).toHaveLength(400);
  expect((await request('a: died b: died')).errors).toMatchObject([{ message: expect.stringContaining('cost limit') }]);
});

test('requests past the limit of waiting ones are refused by name, and the others are answered', async () => {
  const host = await startHost();
  const replies = await Promise.all(times(1100, () => host.request('{ __typename }')));
  const refused = replies.filter(({ errors }) => errors);

  expect(replies.length - refused.length).toBeGreaterThan(1000);
  expect(new Set(refused.map(JSON.stringify))).toEqual(
    new Set([
      JSON.stringify({
        errors: [
          {
            message: 'This workspace has reached the limit of 1000 waiting requests.',
            extensions: { code: 'TOO_MANY_REQUESTS' },
          },
        ],
      }),
    ]),
  );
});

test('bodies that never arrive hold up no other workspace, and give their places back', async () => {
  const host = await startHost();
  const origin = await listen(host.handler);
  const stalled = times(20, () => {
    const headers = { 'content-type': 'application/json', 'content-length': 100 };
    const request = httpRequest(`${origin}/graphql`, { method: 'POST', headers }).on('error', () => {});
    request.write('{');
    return request;
  });
  await sleep(200);

  expect(await host.read('workspaceId', 'other')).toEqual({ workspaceId: 'other' });
  for (const request of stalled) request.destroy();
  expect(await host.read('workspaceId')).toEqual({ workspaceId: 'home' });
  expect(host.logs).toEqual([]);
});
