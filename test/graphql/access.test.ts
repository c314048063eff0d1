import * as fc from 'fast-check';
import { HOME, startHost } from '../support/platform.ts';
import { gate, times } from '../support/waiting.ts';

const OTHER = '{ workQueue(workspaceId: "other") { workspaceId } }';
const NODES = 'query ($ids: [ID!]!) { nodes(ids: $ids) { __typename id } }';
const refusal = (code) => ({ data: { workQueue: null }, errors: [{ extensions: { code } }] });
const base64 = (text) => Buffer.from(text).toString('base64');

test('nobody is UNAUTHENTICATED, and another workspace is FORBIDDEN', async () => {
  const host = await startHost();
  expect(await host.request(OTHER)).toMatchObject(refusal('FORBIDDEN'));
  host.viewer = null;
  expect(await host.request('{ workQueue { workspaceId } }')).toMatchObject(refusal('UNAUTHENTICATED'));
});

test('viewer and mayRead are awaited, and only true grants', async () => {
  const host = await startHost();
  for (const answer of [false, 'yes', 1, {}, undefined, Promise.resolve(false)]) {
    host.viewer = Promise.resolve({ workspaceId: HOME, mayRead: () => answer });
    expect(await host.request(OTHER)).toMatchObject(refusal('FORBIDDEN'));
  }
  host.viewer = { workspaceId: HOME, mayRead: async (id) => id === 'other' };
  expect(await host.request(OTHER)).toEqual({ data: { workQueue: { workspaceId: 'other' } } });
});

test('a viewer that is broken reads nothing, and the reason goes only to the log', async () => {
  const host = await startHost();
  host.viewer = { workspace: HOME };

  expect(await host.request('{ workQueue { workspaceId } }')).toMatchObject({
    data: { workQueue: null },
    errors: [{ message: 'Unexpected error.' }],
  });
  expect(host.logs).toMatchObject([{ error: expect.stringContaining('"workspaceId"') }]);
});

test("every node is found again by its id, and another workspace's or a bad id is null in its place only", async () => {
  const host = await startHost();
  const workspaceId = 'a:b/é';
  const incidentId = 'urn:inc:1%';
  host.addIncident({ workspaceId, id: incidentId, title: 'Slow' });
  await host.runUntilDead([{ workspaceId, incidentId }]);
  const ids = await host.enqueueMany(times(3, () => ({ workspaceId })));
  await host.queue.cancel({ workspaceId, jobIds: [ids[2]] });
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler } });
  const running = await held.reach(1);
  host.viewer = { workspaceId };
  const { id, jobs, deadJobs } = await host.read(
    `id jobs(jobIds: ${JSON.stringify(ids)}) { id } deadJobs { nodes { id incident { id } } }`,
  );
  const good = [id, ...jobs.map((job) => job.id), deadJobs.nodes[0].id, deadJobs.nodes[0].incident.id];
  const types = ['WorkQueue', 'ProcessingJob', 'QueuedJob', 'FinishedJob', 'DeadJob', 'Incident'];
  const bad = [
    '',
    'nonsense',
    base64('Query:1'),
    base64('QueueWorker:1'),
    base64('DeadJob:x'),
    base64(`DeadJob:999:${workspaceId}`),
    base64('Incident:%:x'),
    base64('WorkQueue:\0'),
  ];

  expect(await host.request(NODES, { ids: [...bad, ...good] })).toEqual({
    data: { nodes: [...bad.map(() => null), ...good.map((each, index) => ({ __typename: types[index], id: each }))] },
  });
  expect(await host.request(NODES, { ids: good }, 'other')).toEqual({ data: { nodes: good.map(() => null) } });

  running.finish();
  await host.until(running.jobId, 'completed', workspaceId);
  expect(await host.request(`{ node(id: "${good[1]}") { id } }`)).toEqual({ data: { node: null } });
});

test('no id, however it is garbled, is more than a null', async () => {
  const host = await startHost();
  host.viewer = { workspaceId: HOME, mayRead: () => true };
  const text = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.bigInt().map(String),
    fc.constantFrom(HOME, '%', '%00', '\0', ':', '__proto__'),
  );
  const shaped = fc
    .tuple(fc.constantFrom('DeadJob', 'QueuedJob', 'Incident', 'Node', 'QueueJob', 'constructor'), text, text)
    .map((parts) => base64(parts.join(':')));
  const property = fc.property(fc.array(fc.oneof(text, shaped), { minLength: 50, maxLength: 50 }), async (ids) => {
    const query =
      'query ($ids: [ID!]!, $jobIds: [String!]!) { nodes(ids: $ids) { id } workQueue { jobs(jobIds: $jobIds) { id } } }';
    const nulls = ids.map(() => null);
    expect(await host.request(query, { ids, jobIds: ids })).toEqual({
      data: { nodes: nulls, workQueue: { jobs: nulls } },
    });
  });
  await fc.assert(property, { seed: 11, numRuns: 60 });
});

test('two workspaces with the same incident id each see their own, at once or in one request', async () => {
  const host = await startHost();
  const workspaces = [HOME, 'other'];
  for (const workspaceId of workspaces) {
    host.addIncident({ workspaceId, id: 'inc-1', title: workspaceId });
    await host.runUntilDead([{ workspaceId, incidentId: 'inc-1', description: workspaceId }]);
  }
  const fields = 'deadJobs { nodes { incident { title deadJobs { nodes { description } } } } }';
  const own = (id) => ({
    deadJobs: { nodes: [{ incident: { title: id, deadJobs: { nodes: [{ description: id }] } } }] },
  });

  const asked = times(20, (index) => workspaces[index % 2]);
  expect(await Promise.all(asked.map((id) => host.read(fields, id)))).toEqual(asked.map(own));
  host.viewer = { workspaceId: HOME, mayRead: () => true };
  const { data } = await host.request(
    `{ home: workQueue { ${fields} } other: workQueue(workspaceId: "other") { ${fields} } }`,
  );
  expect(data).toEqual({ home: own(HOME), other: own('other') });
});

test('a node that is asked for twice is given twice, however often the query is sent', async () => {
  const host = await startHost();
  host.addIncident({ id: 'inc-1', title: 'Slow' });
  await host.runUntilDead([{ incidentId: 'inc-1' }]);
  const read = await host.read('__typename id deadJobs { nodes { __typename id incident { __typename id } } }');
  const [job] = read.deadJobs.nodes;
  const query =
    'query ($id: ID!) { nodes(ids: [$id, $id]) { __typename id } a: node(id: $id) { __typename id } b: node(id: $id) { __typename id } }';

  for (const { __typename, id } of [read, job, job.incident, read, job, job.incident]) {
    const node = { __typename, id };
    expect(await host.request(query, { id })).toEqual({ data: { nodes: [node, node], a: node, b: node } });
  }
});

test.each([
  'query ($n: Int) { workQueue { failureGroups(first: $n) { type } } }',
  'query ($n: Int) { workQueue { failureGroups { incidents(first: $n) { id } } } }',
  'query ($n: Int) { workQueue { deadJobs { nodes { ...Failure } } } } fragment Failure on DeadJob { lastError(maxLength: $n) }',
  'query ($n: Boolean = true) { workQueue { id @include(if: $n) } }',
  'query ($n: String = "1") { workQueue { jobs(jobIds: [$n]) { id } } }',
])("null where a value is needed is the client's mistake, and leaving it out is not: %s", async (query) => {
  const host = await startHost();
  await host.runUntilDead([{}]);

  for (const _ of times(4, Number)) {
    expect((await host.request(query, { n: null })).errors).toMatchObject([
      { message: expect.stringContaining('"$n" must not be null'), extensions: { code: 'BAD_USER_INPUT' } },
    ]);
    expect((await host.request(query, {})).errors).toBeUndefined();
  }
  expect(host.logs).toEqual([]);
});
