import { createWorkQueue } from 'workqueue';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, startHost } from '../support/platform.ts';
import { startScript } from '../support/processes.ts';
import { countingHandler, eventually, gate, jobsOf, tally, times } from '../support/waiting.ts';

const limited = (limits) => ({ types: { task: limits } });
const running = async (host) => (await host.sql`SELECT FROM workqueue.processing_jobs`).length;

/** Starts a job of another type and waits for it, which shows that the worker has looked for work since. */
const lookedAgain = async (host) => host.until(await host.enqueue({ type: 'other' }), 'completed');

test('workers that claim at once never run more than maxRunning, and use all of it', async () => {
  const host = await startHost(limited({ maxRunning: 2 }));
  await host.enqueueMany(times(120, (index) => ({ workspaceId: `workspace-${index % 5}` })));
  const { seen, task } = countingHandler(5);
  const hosts = times(6, () => hostOn(host, limited({ maxRunning: 2 })));
  await Promise.all(hosts.map((each) => each.startWorker({ handlers: { task }, concurrency: { task: 10 } })));

  await eventually(() => expect(seen).toEqual({ now: 0, most: 2, done: 120 }));
});

serverTest("a killed worker's place comes back with its rescue, and not before", async () => {
  const host = await startHost(limited({ maxRunning: 2, backoffMs: () => 3_600_000 }));
  const [lost] = await host.enqueueMany(times(5, () => ({})));
  const { child } = startScript(
    host.url,
    'await queue.startWorker({ leaseMs: 60_000, handlers: { task: () => new Promise(() => {}) } });',
  );
  await host.until(lost, 'processing');
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler, other() {} }, concurrency: { task: 5 } });
  await held.reach(1);
  child.kill('SIGKILL');
  await lookedAgain(host);
  expect(held.started).toHaveLength(1);

  await host.sql`UPDATE workqueue.processing_jobs SET lease_ends_at = now() WHERE id = ${lost}`;
  await host.sql`UPDATE workqueue.workers SET lease_ends_at = now() WHERE types = '{task}'`;
  await held.reach(2);
  expect(await host.getJob(lost)).toMatchObject({ state: 'queued', attempts: 1 });
  expect(await running(host)).toBe(2);
});

test('a workspace at its limit keeps its order and attempts, and holds up no other workspace, priority or type', async () => {
  const host = await startHost(limited({ maxRunningPerWorkspace: 2 }));
  const flood = await host.enqueueMany(jobsOf('flood', 500, { priority: 'CRITICAL' }));
  await host.enqueueMany(jobsOf(HOME, 3, { priority: 'LOW' }));
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler, other() {} }, concurrency: { task: 8 } });
  await held.reach(4);
  await lookedAgain(host);
  expect(tally(held.started)).toEqual({ flood: 2, [HOME]: 2 });

  held.started[0].finish();
  expect(await held.reach(5)).toMatchObject({ jobId: flood[2], attempts: 1 });
});

test("a workspace's limit counts its jobs of every priority and agent together", async () => {
  const host = await startHost(limited({ maxRunningPerWorkspace: 3 }));
  const ids = await host.enqueueMany([
    { priority: 'HIGH' },
    { agent: 'default' },
    {},
    { agent: 'default' },
    { priority: 'LOW' },
  ]);
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler, other() {} }, concurrency: { task: 8 } });
  await held.reach(3);
  await lookedAgain(host);

  expect(held.started.map(({ jobId }) => jobId)).toEqual(ids.slice(0, 3));
});

test('the place that a job frees goes to the highest priority, even with one slot', async () => {
  const host = await startHost(limited({ maxRunningPerWorkspace: 1 }));
  await host.enqueueMany([...jobsOf('calm', 3), ...jobsOf('urgent', 10, { priority: 'HIGH' })]);
  const started = [];
  await host.startWorker({ handlers: { task: ({ workspaceId }) => started.push(workspaceId) } });

  await eventually(() => expect(started).toEqual([...times(10, () => 'urgent'), ...times(3, () => 'calm')]));
});

test('workspaces take turns at the places of a limit over all of them', async () => {
  const host = await startHost(limited({ maxRunning: 1 }));
  await host.enqueueMany([...jobsOf('a', 20), ...jobsOf('b', 4), ...jobsOf('c', 4)]);
  const started = [];
  await host.startWorker({ handlers: { task: (job) => started.push(job) }, concurrency: { task: 5 } });
  await eventually(() => expect(started).toHaveLength(28));

  expect(tally(started.slice(0, 12))).toEqual({ a: 4, b: 4, c: 4 });
});

test('no window has more starts than the rate limit, over all workers, and a burst keeps its order', async () => {
  const options = limited({ rateLimit: { starts: 4, perMs: 150 } });
  const host = await startHost(options);
  await host.enqueueMany(times(30, () => ({})));
  for (const each of times(3, () => hostOn(host, options)))
    await each.startWorker({ handlers: { task() {} }, concurrency: { task: 1 } });
  const starts = await eventually(async () => {
    const rows =
      await host.sql`SELECT 1000 * extract(epoch FROM started_at)::float8 AS at FROM workqueue.finished_jobs ORDER BY id`;
    expect(rows).toHaveLength(30);
    return rows.map(({ at }) => at);
  });

  expect(starts).toEqual(starts.toSorted((a, b) => a - b));
  expect(Math.min(...starts.slice(4).map((at, index) => at - starts[index]))).toBeGreaterThanOrEqual(150);
});

test('only starts are charged to the rate limit, so light traffic after a burst is not delayed', async () => {
  const host = await startHost(limited({ rateLimit: { starts: 5, perMs: 3_600_000 } }));
  const burst = await host.enqueueMany(times(7, () => ({})));
  await host.startWorker({ handlers: { task() {}, other() {} }, concurrency: { task: 50 } });
  await host.until(burst[4], 'completed');
  await lookedAgain(host);
  expect(await host.ids('queuedJobs')).toEqual(burst.slice(5));

  await host.sql`UPDATE workqueue.limited_starts SET at = at - interval '1 hour'`;
  await host.until(burst[6], 'completed');
  for (let left = 3; left > 0; left -= 1) await host.until(await host.enqueue(), 'completed');
  const past = await host.enqueue();
  await lookedAgain(host);
  expect(await host.getJob(past)).toMatchObject({ state: 'queued', attempts: 0 });
});

test('the latest worker to start sets the limits for all, and one whose options do not name the type changes nothing', async () => {
  const host = await startHost();
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler, other() {} }, concurrency: { task: 10 } });
  const deploy = async (options) =>
    (await hostOn(host, options).startWorker({ workspaceId: 'elsewhere', handlers: { task() {} } })).stop();
  async function expectRunning(count) {
    await held.reach(count);
    await lookedAgain(host);
    expect(held.started).toHaveLength(count);
  }

  await deploy(limited({ maxRunning: 2 }));
  await host.enqueueMany(times(9, () => ({})));
  await expectRunning(2);
  await deploy({});
  await expectRunning(2);
  await deploy(limited({ maxRunningPerWorkspace: 4 }));
  await expectRunning(4);
  await deploy(limited({ maxRunning: 1 }));
  held.started[0].finish();
  await expectRunning(4);
  await deploy(limited({}));
  await expectRunning(9);
});

serverTest('a busy worker that has not heard of a new limit obeys it from its next claim', async () => {
  const host = await startHost();
  await host.enqueueMany(times(20_000, () => ({})));
  let done = 0;
  const worker = await host.startWorker({ handlers: { task: () => done++ }, concurrency: { task: 5 } });
  await eventually(() => expect(done).toBeGreaterThan(50));
  const options = limited({ rateLimit: { starts: 7, perMs: 3_600_000 } });
  await hostOn(host, options).startWorker({ workspaceId: 'elsewhere', handlers: { task() {} } });
  const [{ storedAt }] = await host.sql`SELECT clock_timestamp()::text AS "storedAt"`;
  await eventually(async () =>
    expect(await host.read('queuedJobs(first: 1) { nodes { waitReason } }')).toMatchObject({
      queuedJobs: { nodes: [{ waitReason: 'LIMITED' }] },
    }),
  );
  await worker.stop();

  const later = await host.sql`SELECT FROM workqueue.finished_jobs WHERE started_at > ${storedAt}::text::timestamptz`;
  expect(later.length).toBeLessThanOrEqual(7);
});

test.each([
  [{ maxRunning: 1 }, 'the limit of 1 running job over all workspaces', 'LIMITED'],
  [{ maxRunningPerWorkspace: 1 }, 'the limit of 1 running job in a workspace', 'AT_CAPACITY'],
  [{ rateLimit: { starts: 1, perMs: 600_000 } }, 'the limit of 1 start in 10 minutes', 'LIMITED'],
])('a reader that was given no limits says that %j holds a job', async (limits, words, elsewhere) => {
  const host = await startHost();
  const held = gate();
  await host.enqueueMany([{}, {}]);
  await hostOn(host, limited(limits)).startWorker({ handlers: { task: held.handler } });
  await held.reach(1);
  await host.enqueueMany([{ workspaceId: 'other' }, { agent: 'offline' }]);
  const fields = 'summaries { health { reason } } queuedJobs { nodes { waitReason } }';

  expect(await host.read(fields)).toEqual({
    summaries: [{ health: { reason: expect.stringContaining(`2 jobs are due and held by ${words}`) } }],
    queuedJobs: { nodes: [{ waitReason: 'LIMITED' }, { waitReason: 'NO_WORKER' }] },
  });
  expect((await host.read(fields, 'other')).queuedJobs.nodes).toEqual([{ waitReason: elsewhere }]);
});

test.each([
  [{ maxRunning: 0 }, '"types.task.maxRunning" must be a whole number between 1 and'],
  [{ maxRunningPerWorkspace: 1.5 }, '"types.task.maxRunningPerWorkspace" must be a whole number'],
  [{ maxRunning: '2' }, 'got "2"'],
  [{ rateLimit: 60 }, '"types.task.rateLimit" must be an object'],
  [{ rateLimit: { starts: 60 } }, '"types.task.rateLimit.perMs" is required'],
  [{ rateLimit: { starts: 60, perMs: 0 } }, '"types.task.rateLimit.perMs" must be a number of milliseconds'],
])('the limit %j is refused', (limits, message) => {
  expect(() => createWorkQueue({ database: 'postgres://unused', ...limited(limits) })).toThrow(message);
});
