import { HOME, startHost } from '../support/platform.ts';
import { eventually, times } from '../support/waiting.ts';

const TITLES = '{ workQueue { deadJobs { nodes { incident { title } } } } }';

test('dead jobs are listed newest first, with type, incident, attempts, shortened error and time', async () => {
  const host = await startHost();
  host.addIncident({ id: 'inc-1', title: 'Checkout is slow', url: '/incidents/1' });
  await host.runUntilDead([{ type: 'runbook' }]);
  await host.runUntilDead([{ incidentId: 'inc-1', error: new Error(`ab${'😀'.repeat(300)}`) }]);

  const { nodes } = (
    await host.read(
      'deadJobs { nodes { type incident { incidentId title url } attempts lastError tiny: lastError(maxLength: 4) failedAt } }',
    )
  ).deadJobs;
  expect(nodes).toMatchObject([
    {
      type: 'task',
      incident: { incidentId: 'inc-1', title: 'Checkout is slow', url: '/incidents/1' },
      attempts: 1,
      lastError: `ab${'😀'.repeat(148)}…`,
      tiny: 'ab…',
    },
    { type: 'runbook', incident: null, lastError: 'It failed' },
  ]);
  expect(nodes[0].failedAt > nodes[1].failedAt).toBe(true);
  expect(
    (await host.request('{ workQueue { deadJobs(first: 1) { nodes { lastError(maxLength: 4001) } } } }')).errors,
  ).toMatchObject([{ message: expect.stringContaining('"maxLength"'), extensions: { code: 'BAD_USER_INPUT' } }]);
});

test('a deleted incident reads as no incident', async () => {
  const host = await startHost();
  host.addIncident({ id: 'inc-1', title: 'Checkout is slow' });
  await host.runUntilDead([{ incidentId: 'inc-1' }]);
  await host.request(TITLES);
  host.deleteIncident('inc-1');

  expect(await host.request(TITLES)).toEqual({ data: { workQueue: { deadJobs: { nodes: [{ incident: null }] } } } });
});

test.each([
  ['rejects', () => Promise.reject(new Error('password=hunter2'))],
  ['gives nonsense', () => undefined],
  ['never answers', () => new Promise(() => {})],
])('a lookup that %s is an error on each incident field, never a silent null', async (_, load) => {
  const host = await startHost();
  await host.runUntilDead([{ incidentId: 'inc-1' }, {}, { incidentId: 'inc-1' }]);
  host.loadIncidents = load;

  const reply = await host.request(TITLES);
  expect(reply.errors).toMatchObject(
    [0, 2].map((index) => ({
      path: ['workQueue', 'deadJobs', 'nodes', index, 'incident'],
      extensions: { code: 'INCIDENTS_UNAVAILABLE' },
    })),
  );
  expect(reply.data.workQueue.deadJobs.nodes).toHaveLength(3);
  expect(host.logs).toHaveLength(1);
  expect(JSON.stringify([reply, host.logs])).not.toContain('hunter2');
});

test('dead jobs are grouped by cause, largest first, with the incidents that each has hit', async () => {
  const host = await startHost();
  for (const id of ['a', 'b', 'c']) host.addIncident({ id, title: id });
  const overloaded = (incidentId, index) => ({ incidentId, error: new Error(`HTTP 503 after ${index * 17} ms`) });
  await host.runUntilDead([
    ...['a', 'b', 'deleted', 'a', null].map(overloaded),
    { incidentId: 'c', error: new Error('HTTP 401') },
    { error: new Error('HTTP 401') },
  ]);
  await host.runUntilDead([{ ...overloaded('c', 1), type: 'other' }]);

  const read =
    await host.read(`failureGroups { type pattern jobCount incidentCount firstFailedAt lastFailedAt incidents { title } one: incidents(first: 1) { title } }
    other: failureGroups(type: "other") { jobCount } top: failureGroups(first: 1) { jobCount } deadJobs { nodes { failedAt failureGroup { jobCount } } }`);
  const { nodes } = read.deadJobs;
  expect(read).toMatchObject({ other: [{ jobCount: 1 }], top: [{ jobCount: 5 }] });
  expect(read.failureGroups).toMatchObject([
    {
      type: 'task',
      pattern: 'HTTP 503 after <duration>',
      jobCount: 5,
      incidentCount: 3,
      incidents: [{ title: 'a' }, { title: 'b' }],
      one: [{ title: 'a' }],
      firstFailedAt: nodes[7].failedAt,
      lastFailedAt: nodes[3].failedAt,
    },
    { pattern: 'HTTP 401', jobCount: 2, incidentCount: 1 },
    { type: 'other', jobCount: 1 },
  ]);
  expect(nodes.map(({ failureGroup }) => failureGroup.jobCount)).toEqual([1, 2, 2, 5, 5, 5, 5, 5]);
});

test('a group finds the incidents that still exist behind any number of deleted ones', async () => {
  const host = await startHost();
  await host.runUntilDead(times(300, (index) => ({ incidentId: `inc-${index}` })));
  for (const id of ['inc-0', 'inc-1', 'inc-299']) host.addIncident({ id, title: id });

  const { failureGroups } = await host.read('failureGroups { incidents(first: 2) { title } }');
  expect(failureGroups).toEqual([{ incidents: [{ title: 'inc-299' }, { title: 'inc-1' }] }]);
  expect(host.lookups.length).toBeLessThan(6);
});

test('groups stay exact through pruning', async () => {
  const host = await startHost();
  host.addIncident({ id: 'a', title: 'a' });
  host.addIncident({ id: 'b', title: 'b' });
  const ids = await host.runUntilDead([
    { error: new Error('rare') },
    { incidentId: 'a' },
    { incidentId: 'b' },
    { incidentId: 'b' },
  ]);
  await host.age(ids.slice(0, 3), '2 days');
  await host.startWorker({ workspaceId: HOME, handlers: { task() {} } });

  await eventually(async () =>
    expect(await host.read('failureGroups { pattern jobCount incidentCount incidents { title } }')).toEqual({
      failureGroups: [{ pattern: 'It failed', jobCount: 1, incidentCount: 1, incidents: [{ title: 'b' }] }],
    }),
  );
});
