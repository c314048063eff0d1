import { HOME, startHost } from '../support/platform.ts';
import { gate, inMinutes, jobsOf, times } from '../support/waiting.ts';

const STAFF = { workspaceId: HOME, mayReadAll: true };

test('workQueues ranks workspaces by their worst verdict, and then by their longest wait', async () => {
  const host = await startHost({ types: { flaky: { backoffMs: () => 3_600_000 } } });
  await host.runUntilDead([{ workspaceId: 'dead', type: 'doomed' }]);
  await host.failOnce(jobsOf('failing', 3, { type: 'flaky' }));
  await host.queue.cancel({ workspaceId: 'finished', jobIds: [await host.enqueue({ workspaceId: 'finished' })] });
  await host.enqueue({ workspaceId: 'healthy' });
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler } });
  await held.reach(1);
  await host.queue.pause({ workspaceId: 'paused' });
  const [late, stranded, catchingUp, cancelled] = await host.enqueueMany([
    { workspaceId: 'late' },
    { workspaceId: 'stranded', agent: 'offline' },
    ...jobsOf('catching-up', 2),
    { workspaceId: 'unstaffed', type: 'unknown' },
    { workspaceId: 'failing', runAt: inMinutes(5) },
    { workspaceId: 'paused' },
  ]);
  await host.age([late, stranded, catchingUp], '10 minutes');
  await host.queue.recount();
  await host.sql`INSERT INTO workqueue.trend_counts VALUES ('catching-up', 'task', now(), now(), -5)`;
  await host.queue.cancel({ workspaceId: 'catching-up', jobIds: [cancelled] });
  host.viewer = STAFF;

  const { data } = await host.request(
    '{ workQueues { workspaceId summaries { health { status } } } two: workQueues(first: 2) { workspaceId } }',
  );
  expect(data.workQueues.map(({ workspaceId, summaries }) => [workspaceId, summaries[0].health.status])).toEqual([
    ['stranded', 'NO_WORKERS'],
    ['unstaffed', 'NO_WORKERS'],
    ['failing', 'FAILING'],
    ['late', 'FALLING_BEHIND'],
    ['dead', 'NEEDS_ATTENTION'],
    ['catching-up', 'CATCHING_UP'],
    ['paused', 'PAUSED'],
    ['healthy', 'HEALTHY'],
  ]);
  expect(data.two).toHaveLength(2);
});

test.each([
  [null, 'UNAUTHENTICATED'],
  [{ workspaceId: HOME }, 'FORBIDDEN'],
  [{ workspaceId: HOME, mayRead: () => true }, 'FORBIDDEN'],
  [{ workspaceId: HOME, mayReadAll: 'false' }, 'FORBIDDEN'],
])('the viewer %j is refused workQueues', async (viewer, code) => {
  const host = await startHost();
  host.viewer = viewer;

  expect(await host.request('{ workQueues { workspaceId } }')).toMatchObject({
    data: { workQueues: null },
    errors: [{ extensions: { code } }],
  });
});

test('mayReadAll opens any workspace, and a summary has an id of its own in each', async () => {
  const host = await startHost();
  await host.enqueueMany([
    { workspaceId: 'a:b', type: 'c' },
    { workspaceId: 'b', type: 'c:a' },
    { workspaceId: 'b', type: 'c' },
  ]);
  host.viewer = STAFF;
  const { data } = await host.request(
    '{ one: workQueue(workspaceId: "a:b") { summaries { id } } two: workQueue(workspaceId: "b") { summaries { id } } }',
  );

  expect(new Set([...data.one.summaries, ...data.two.summaries].map(({ id }) => id)).size).toBe(3);
});

test('stats gives the figures of every workspace and type', async () => {
  const host = await startHost();
  expect(await host.queue.stats()).toEqual([]);
  await host.runUntilDead([{}]);
  await host.failOnce([{}]);
  const held = gate();
  const [, , fellDue] = await host.enqueueMany([
    {},
    {},
    ...times(2, () => ({ workspaceId: 'other', type: 'mail', runAt: inMinutes(5) })),
  ]);
  await host.age([fellDue], '6 minutes');
  await host.startWorker({ handlers: { task: held.handler } });
  await held.reach(1);

  expect(await host.queue.stats()).toEqual([
    {
      workspaceId: HOME,
      type: 'task',
      queued: 2,
      due: 1,
      awaitingRetry: 1,
      processing: 1,
      dead: 1,
      oldestWaitingSeconds: expect.any(Number),
    },
    {
      workspaceId: 'other',
      type: 'mail',
      queued: 2,
      due: 1,
      awaitingRetry: 0,
      processing: 0,
      dead: 0,
      oldestWaitingSeconds: expect.closeTo(62, -2),
    },
  ]);
});
