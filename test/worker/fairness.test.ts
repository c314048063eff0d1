import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, startHost } from '../support/platform.ts';
import { eventually, gate, inMinutes, jobsOf, sleep, tally, times } from '../support/waiting.ts';

test('workspaces take turns, each in its own order, however much one of them enqueued first', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany([...jobsOf('flood', 300), ...jobsOf('b', 4), ...jobsOf('c', 4)]);
  const started = [];
  await host.startWorker({ handlers: { task: (job) => started.push(job) } });
  await eventually(() => expect(started).toHaveLength(ids.length));

  for (let round = 0; round < 4; round += 1)
    expect(tally(started.slice(3 * round, 3 * round + 3))).toEqual({ flood: 1, b: 1, c: 1 });
  expect(started.filter(({ workspaceId }) => workspaceId === 'flood').map(({ jobId }) => jobId)).toEqual(
    ids.slice(0, 300),
  );
});

test('slots are shared equally, and what one workspace cannot use goes to the others', async () => {
  const host = await startHost();
  const held = gate();
  await host.enqueueMany([...jobsOf('a', 50), ...jobsOf('b', 50), ...jobsOf('c', 2)]);
  await host.startWorker({ handlers: { task: held.handler }, concurrency: { task: 12 } });
  await held.reach(12);

  expect(tally(held.started)).toEqual({ a: 5, b: 5, c: 2 });
});

test('a free slot goes to the workspace with the fewest running, over all workers', async () => {
  const host = await startHost();
  const [first, second] = [gate(), gate()];
  await host.enqueueMany(jobsOf('busy', 50));
  await host.startWorker({ handlers: { task: first.handler }, concurrency: { task: 4 } });
  await first.reach(4);
  await host.enqueueMany(jobsOf('late', 50));
  await hostOn(host).startWorker({ handlers: { task: second.handler }, concurrency: { task: 6 } });
  await second.reach(6);

  expect(tally(second.started)).toEqual({ late: 5, busy: 1 });
});

test('priority comes before fairness', async () => {
  const host = await startHost();
  await host.enqueueMany([...jobsOf('quiet', 2), ...jobsOf('urgent', 5, { priority: 'HIGH' })]);
  const started = [];
  await host.startWorker({ handlers: { task: ({ workspaceId }) => started.push(workspaceId) } });

  await eventually(() => expect(started).toEqual([...times(5, () => 'urgent'), 'quiet', 'quiet']));
});

test('a job of a higher priority that a handler enqueues is the very next to start', async () => {
  const host = await startHost();
  await host.enqueueMany(jobsOf('flood', 40));
  const started = [];
  async function task({ priority }) {
    started.push(priority);
    if (priority === 'NORMAL') await host.enqueue({ workspaceId: `other-${started.length}`, priority: 'HIGH' });
  }
  await host.startWorker({ handlers: { task } });

  await eventually(() => expect(started).toEqual(times(80, (index) => (index % 2 ? 'HIGH' : 'NORMAL'))));
});

test('with more workspaces than one survey finds, each has a turn before any has a second', async () => {
  const host = await startHost();
  await host.enqueueMany(times(150, (index) => jobsOf(`workspace-${index}`, 2)).flat());
  const started = [];
  await host.startWorker({ handlers: { task: ({ workspaceId }) => started.push(workspaceId) } });
  await eventually(() => expect(started).toHaveLength(300));

  expect(new Set(started.slice(0, 150)).size).toBe(150);
});

test("a flood of scheduled jobs that fall due together does not go before another workspace's", async () => {
  const host = await startHost();
  const flood = await host.enqueueMany(jobsOf('flood', 5000, { runAt: inMinutes(5) }));
  await host.age(flood, '1 hour');
  await host.enqueue();
  const started = [];
  await host.startWorker({
    handlers: { task: ({ workspaceId }) => started.push(workspaceId) },
    concurrency: { task: 200 },
  });
  await eventually(() => expect(started).toHaveLength(5001));

  expect(started.indexOf(HOME)).toBeLessThan(200);
});

serverTest('a locked job holds up no other, and starts once it is free', async () => {
  const host = await startHost();
  const [locked, next, elsewhere] = await host.enqueueMany([{}, {}, { workspaceId: 'other' }]);
  await host.sql.begin(async (tx) => {
    await tx`SELECT FROM workqueue.queued_jobs WHERE id = ${locked} FOR UPDATE`;
    await host.startWorker({ handlers: { task() {} } });
    await host.until(next, 'completed');
    await host.until(elsewhere, 'completed', 'other');
    expect(await host.getJob(locked)).toMatchObject({ state: 'queued' });
  });

  await host.until(locked, 'completed');
});

serverTest('a locked lane of a higher priority leaves no slot idle', async () => {
  const host = await startHost();
  await host.enqueueMany(jobsOf('locked', 2000, { priority: 'HIGH' }));
  const jobId = await host.enqueue();
  await host.sql.begin(async (tx) => {
    await tx`SELECT FROM workqueue.queued_jobs WHERE workspace_id = 'locked' FOR UPDATE`;
    await host.startWorker({ handlers: { task() {} } });
    await host.until(jobId, 'completed');
  });
});

test.each([
  ['one worker of eight slots', 1, 8],
  ['eight workers of one slot', 8, 1],
])('a workspace with long jobs and one with short jobs each hold about half of %s', async (_, workers, slots) => {
  const host = await startHost();
  const long = gate();
  let shortJobs = 0;
  const task = (job, context) =>
    job.workspaceId === 'long' ? long.handler(job, context) : sleep(25).then(() => shortJobs++);
  await Promise.all(
    times(workers, () => hostOn(host).startWorker({ handlers: { task }, concurrency: { task: slots } })),
  );
  // Every worker wakes at once, and sees nothing running.
  await host.enqueueMany([...jobsOf('long', 100), ...jobsOf('short', 5000)]);
  await eventually(() => expect(shortJobs).toBeGreaterThan(100));
  expect(Math.abs(long.started.length - 4)).toBeLessThanOrEqual(1);

  const ended = long.started.splice(0);
  shortJobs = 0;
  for (const job of ended) job.finish();
  await eventually(() => expect(shortJobs).toBeGreaterThan(100));
  expect(Math.abs(long.started.length - 4)).toBeLessThanOrEqual(1);
});

test("beside a flood that fills every slot, a quiet workspace's job takes the next free one", async () => {
  const host = await startHost();
  await host.enqueueMany(jobsOf('flood', 20_000));
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler }, concurrency: { task: 4 } });
  await held.reach(4);
  const jobId = await host.enqueue();
  held.started[0].finish();

  expect(await held.reach(5)).toMatchObject({ jobId });
});

serverTest("one slow search for work, as on a busy machine, does not make a quiet workspace's job wait", async () => {
  const host = await startHost();
  await host.enqueueMany(jobsOf('flood', 100));
  const held = gate();
  await host.sql.begin(async (tx) => {
    await tx`LOCK TABLE workqueue.limited_starts`;
    await host.startWorker({ handlers: { task: held.handler }, concurrency: { task: 4 } });
    await sleep(300);
  });
  await held.reach(4);
  const jobId = await host.enqueue();
  held.started[0].finish();

  expect(await held.reach(5)).toMatchObject({ jobId });
});

test('a CRITICAL job that falls due just after a flood of scheduled ones does not wait for their admission', async () => {
  const host = await startHost();
  const flood = await host.enqueueMany(jobsOf('flood', 20_000, { runAt: inMinutes(5) }));
  const critical = await host.enqueue({ priority: 'CRITICAL', runAt: inMinutes(6) });
  await host.age([...flood, critical], '1 hour');
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler } });

  expect(await held.reach(1)).toMatchObject({ jobId: critical });
});
