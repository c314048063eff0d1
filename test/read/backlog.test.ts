import * as fc from 'fast-check';
import { HOME, startHost } from '../support/platform.ts';
import { gate, inMinutes, times } from '../support/waiting.ts';

const TIERS = ['CRITICAL', 'HIGH', 'NORMAL', 'LOW'];

test('each waiting job says why it waits', async () => {
  const host = await startHost();
  await host.failOnce([{ description: 'BACKING_OFF' }]);
  const held = gate();
  await host.enqueueMany([{ agent: 'full' }, { agent: 'capped' }]);
  await host.startWorker({ agent: 'full', handlers: { task: held.handler, spare() {} } });
  await host.startWorker({ agent: 'capped', capacity: 1, handlers: { task: held.handler, spare() {} } });
  await held.reach(2);
  await (await host.startWorker({ agent: 'leaving', handlers: { task() {} } })).drain();
  await host.enqueueMany([
    { description: 'SCHEDULED', agent: 'offline', runAt: inMinutes(5) },
    { description: 'NO_WORKER', agent: 'offline' },
    { description: 'NO_WORKER', type: 'unstaffed' },
    { description: 'DRAINING', agent: 'leaving' },
    { description: 'AT_CAPACITY', agent: 'full' },
    { description: 'AT_CAPACITY', agent: 'capped', type: 'spare' },
    { description: 'AT_CAPACITY' },
  ]);
  // A worker that has room, caught before its next claim.
  await host.sql`INSERT INTO workqueue.workers VALUES ('w', 'idle', NULL, '{task}', '{1}', 1, false, '{}', now(), now(), 'infinity')`;
  await host.enqueue({ description: 'READY', agent: 'idle' });

  const { nodes } = (await host.read('queuedJobs { nodes { description agent waitReason } }')).queuedJobs;
  const expected = ({ description, agent }) => (description === 'AT_CAPACITY' && !agent ? 'READY' : description);
  expect(nodes.map(({ waitReason }) => waitReason)).toEqual(nodes.map(expected));
  expect(nodes).toHaveLength(9);
});

test("a shared worker shows nothing of another workspace's jobs, and a dedicated one is invisible elsewhere", async () => {
  const host = await startHost();
  const held = gate();
  await host.enqueueMany([
    { workspaceId: 'other', agent: 'shared' },
    { workspaceId: 'other', agent: 'their-offline' },
    { agent: 'offline' },
  ]);
  await host.startWorker({
    agent: 'shared',
    handlers: { task: held.handler, spare() {} },
    concurrency: { task: 4 },
    capacity: 3,
  });
  await host.startWorker({ agent: 'private', workspaceId: 'other', handlers: { task: held.handler } });
  await held.reach(1);

  const fields =
    'agents workers { agent types capacity } totals { processing capacity availableSlots } processingJobs { totalCount }';
  expect(await host.read(fields)).toEqual({
    agents: ['offline', 'shared'],
    workers: [{ agent: 'shared', types: ['spare', 'task'], capacity: 3 }],
    totals: { processing: 0, capacity: 3, availableSlots: 2 },
    processingJobs: { totalCount: 0 },
  });
  expect(await host.read(fields, 'other')).toMatchObject({
    agents: ['private', 'shared', 'their-offline'],
    totals: { processing: 1, capacity: 4, availableSlots: 3 },
  });
});

test('Find by ID gives jobs in any state in the order asked, and null for the rest', async () => {
  const host = await startHost();
  const [dead] = await host.runUntilDead([{}]);
  const [queued, cancelled, foreign] = await host.enqueueMany([{}, {}, { workspaceId: 'other' }]);
  await host.queue.cancel({ workspaceId: HOME, jobIds: [cancelled] });

  const ids = JSON.stringify([
    ` #${cancelled}`,
    'abc',
    dead,
    foreign,
    '',
    '9'.repeat(23),
    '9223372036854775808',
    queued,
    dead,
  ]);
  const { jobs } = await host.read(`jobs(jobIds: ${ids}) { __typename ... on FinishedJob { outcome } }`);
  const [DEAD, QUEUED] = [{ __typename: 'DeadJob' }, { __typename: 'QueuedJob' }];
  expect(jobs).toEqual([
    { __typename: 'FinishedJob', outcome: 'CANCELLED' },
    null,
    DEAD,
    null,
    null,
    null,
    null,
    QUEUED,
    DEAD,
  ]);
});

const traits = (index) => ({
  type: ['a', 'b', 'c'][index % 3],
  priority: TIERS[(index >> 1) % 4],
  incidentId: [null, 'i1', 'i2', 'i1', null][index % 5],
  workflowId: ['w1', null, 'w2', null, 'w1', 'w1', null][index % 7],
  description: index % 4 ? 'plain' : 'With a NEEDLE',
});

const common = {
  types: fc.subarray(['a', 'b', 'c', 'x']).map((types) => [...types, ...types]),
  incidentId: fc.constantFrom('i1', 'i2'),
  workflowId: fc.constantFrom('w1', 'w2'),
  search: fc.constant('needle'),
};

function matches(job, { types, priorities, search, ...equal }) {
  const isIn = (values, value) => !values || values.includes(value);
  const isFound = !search || job.description !== 'plain';
  return (
    isIn(types, job.type) &&
    isIn(priorities, job.priority) &&
    isFound &&
    Object.entries(equal).every(([key, value]) => job[key] === value)
  );
}

/** Filters with one to three conditions, since more match too little to tell anything. */
function filtersOf(conditions) {
  return fc
    .subarray(Object.keys(conditions), { minLength: 1, maxLength: 3 })
    .chain((keys) => fc.record(Object.fromEntries(keys.map((key) => [key, conditions[key]]))));
}

test('every combination of backlog filters lists, counts and selects the same jobs', async () => {
  const host = await startHost();
  const failed = times(40, (index) => ({ ...traits(index), agent: index % 3 ? null : 'default' }));
  const fresh = times(120, (index) => ({ ...traits(index), agent: [null, 'default', 'edge', null][(index >> 3) % 4] }));
  await host.failOnce(failed, 10);
  await host.enqueueMany([...fresh, { ...traits(1), workspaceId: 'other' }]);
  const { nodes } = (
    await host.read(
      'queuedJobs(first: 500) { nodes { jobId type priority incident { id } workflowId description agent attempts runAt } }',
    )
  ).queuedJobs;
  const all = nodes.map((node) => ({
    ...node,
    incidentId: [...failed, ...fresh][node.jobId - 1].incidentId,
    awaitingRetry: node.attempts > 0,
  }));
  expect(all).toEqual(
    all.toSorted((x, y) => TIERS.indexOf(x.priority) - TIERS.indexOf(y.priority) || x.runAt.localeCompare(y.runAt)),
  );

  const filters = filtersOf({
    ...common,
    priorities: fc.subarray(TIERS),
    agent: fc.constantFrom('default', 'edge'),
    awaitingRetry: fc.boolean(),
  });
  const query =
    'query ($filter: QueuedJobFilter) { workQueue { queuedJobs(first: 7, filter: $filter) { totalCount allJobIds nodes { jobId } } } }';
  const property = fc.property(filters, async (filter) => {
    const ids = all.filter((job) => matches(job, filter)).map(({ jobId }) => jobId);
    const expected = { totalCount: ids.length, allJobIds: ids, nodes: ids.slice(0, 7).map((jobId) => ({ jobId })) };
    expect(await host.request(query, { filter })).toEqual({ data: { workQueue: { queuedJobs: expected } } });
    expect(await host.queue.count({ workspaceId: HOME, filter: { ...filter } })).toBe(ids.length);
  });
  await fc.assert(property, { seed: 3, numRuns: 150 });
});

test('every combination of dead job filters lists and counts the same jobs', async () => {
  const host = await startHost();
  const jobs = times(120, (index) => ({ ...traits(index), error: new Error(index % 2 ? 'odd' : 'even') }));
  const ids = await host.runUntilDead(jobs, 10);
  for (const jobId of ids.slice(0, 30))
    await host.queue.retry({ workspaceId: HOME, jobId, requestedBy: 'user-1', confirm() {} });
  const { nodes } = (await host.read('deadJobs(first: 500) { nodes { jobId failureGroup { signature } } }')).deadJobs;
  const all = nodes.map(({ jobId, failureGroup }) => ({
    ...jobs[ids.indexOf(jobId)],
    ...failureGroup,
    jobId,
    retried: ids.indexOf(jobId) < 30,
  }));

  const filters = filtersOf({
    ...common,
    signature: fc.constantFrom('none', ...all.map(({ signature }) => signature)),
    retried: fc.boolean(),
  });
  const query =
    'query ($filter: DeadJobFilter) { workQueue { deadJobs(first: 7, filter: $filter) { totalCount nodes { jobId } } } }';
  const property = fc.property(filters, async (filter) => {
    const expected = all.filter((job) => matches(job, filter)).map(({ jobId }) => ({ jobId }));
    expect(await host.request(query, { filter })).toEqual({
      data: { workQueue: { deadJobs: { totalCount: expected.length, nodes: expected.slice(0, 7) } } },
    });
  });
  await fc.assert(property, { seed: 4, numRuns: 150 });
});

test('search is plain text in any letter case, in all three lists, and never finds a secret', async () => {
  const host = await startHost();
  const description = 'Überfall on ΟΔΟΣ: 100% of a_b [x] (y) \\d ^$.*';
  const error = new Error(`${'long '.repeat(500)}Deep inside, postgres://app:hunter2secret@db/app`);
  await host.runUntilDead([{ description, error }, { description: 'other' }]);
  await host.failOnce([{ description, error }, { description: 'other' }]);
  const held = gate();
  await host.startWorker({ handlers: { Running: held.handler } });
  await host.enqueue({ type: 'Running', description });
  await held.reach(1);

  async function found(search) {
    const lists = ['deadJobs', 'queuedJobs', 'processingJobs'].map(
      (list) => `${list}(filter: { search: $search }) { totalCount }`,
    );
    const { data } = await host.request(`query ($search: String) { workQueue { ${lists.join(' ')} } }`, { search });
    return Object.values(data.workQueue).map(({ totalCount }) => totalCount);
  }
  for (const text of ['üBERFALL', 'οδος', ' 100% OF ', 'a_b [x] (y) \\d ^$.*'])
    expect(await found(text)).toEqual([1, 1, 1]);
  for (const text of ['1%f', 'a.b', '.*x', '***:.', "'; --", 'hunter2']) expect(await found(text)).toEqual([0, 0, 0]);
  expect(await found('deep INSIDE')).toEqual([1, 1, 0]);
  expect(await found('running')).toEqual([0, 0, 1]);
  for (const none of ['  ', null]) expect(await found(none)).toEqual([2, 2, 1]);
  expect(await found('long '.repeat(100))).toEqual([1, 1, 0]);
});
