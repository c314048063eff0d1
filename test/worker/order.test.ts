import { connect } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, startHost } from '../support/platform.ts';
import { eventually, gate, inMinutes, sleep, times } from '../support/waiting.ts';

test('types run side by side, and within a type one job at a time unless told otherwise', async () => {
  const host = await startHost();
  const held = gate();
  await host.enqueueMany([...times(3, () => ({ type: 'slow' })), ...times(3, () => ({ type: 'wide' }))]);
  await host.startWorker({ handlers: { slow: held.handler, wide: held.handler, task() {} }, concurrency: { wide: 2 } });
  await host.until(await host.enqueue(), 'completed');

  expect(held.started.map(({ type }) => type)).toEqual(['slow', 'wide', 'wide']);
});

test('the next free slot goes to the highest priority, longest due first, across types and agents', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany([
    { type: 'a', priority: 'LOW' },
    { type: 'b', agent: 'edge' },
    { type: 'a' },
    { type: 'b', priority: 'HIGH' },
    { type: 'a', priority: 'CRITICAL', runAt: inMinutes(60) },
    { type: 'a', priority: 'CRITICAL', agent: 'edge' },
    { type: 'b' },
  ]);
  await host.age([ids[6]], '1 hour');
  const order = [];
  const note = ({ jobId }) => order.push(ids.indexOf(jobId));
  await host.startWorker({ agent: 'edge', capacity: 1, handlers: { a: note, b: note } });

  await eventually(() => expect(order).toEqual([5, 3, 6, 1, 2, 0]));
});

test('a job promoted to CRITICAL is the very next that its agent starts, and interrupts nothing', async () => {
  const host = await startHost();
  const held = gate();
  const ids = await host.enqueueMany(times(30, () => ({ agent: 'edge', priority: 'HIGH' })));
  await host.startWorker({ agent: 'edge', handlers: { task: held.handler }, concurrency: { task: 2 } });
  const running = await held.reach(2);
  expect(await host.read('totals { queued processing }')).toEqual({ totals: { queued: 28, processing: 2 } });

  await host.queue.promote({ workspaceId: HOME, jobIds: [ids[29]], to: 'CRITICAL' });
  expect(running.signal.aborted).toBe(false);
  running.finish();
  expect(await held.reach(3)).toMatchObject({ jobId: ids[29], priority: 'CRITICAL' });
});

test('a scheduled job starts when it is due, and not before', async () => {
  const host = await startHost();
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler } });
  const runAt = new Date(Date.now() + 700);
  await host.enqueue({ runAt });
  await held.reach(1);

  const [{ startedAt }] = (await host.read('processingJobs { nodes { startedAt } }')).processingJobs.nodes;
  expect(Date.parse(startedAt)).toBeGreaterThanOrEqual(runAt.getTime());
});

test.each([
  ['a shared worker', {}, ['free', 'mine', 'foreign']],
  ['a dedicated worker', { workspaceId: HOME }, ['free', 'mine']],
])("%s takes unassigned jobs and its own agent's", async (_, options, expected) => {
  const host = await startHost();
  await host.enqueueMany([
    { description: 'theirs', agent: 'other' },
    { description: 'free' },
    { description: 'mine', agent: 'edge' },
    { description: 'foreign', agent: 'edge', workspaceId: 'elsewhere' },
  ]);
  const held = gate();
  await host.startWorker({ ...options, agent: 'edge', handlers: { task: held.handler }, concurrency: { task: 9 } });
  await held.reach(1);

  expect(held.started.map(({ description }) => description)).toEqual(expected);
});

test('a draining worker finishes what it has, takes nothing new and stays listed', async () => {
  const host = await startHost();
  const held = gate();
  const [first, second] = await host.enqueueMany([{}, {}]);
  const worker = await host.startWorker({ handlers: { task: held.handler } });
  const running = await held.reach(1);
  const draining = worker.drain();
  expect(await Promise.race([draining, sleep(200, 'busy')])).toBe('busy');
  running.finish();
  await draining;

  expect([await host.getJob(first), await host.getJob(second)]).toMatchObject([
    { state: 'completed' },
    { attempts: 0 },
  ]);
  expect(await host.read('workers { draining } totals { capacity }')).toEqual({
    workers: [{ draining: true }],
    totals: { capacity: 0 },
  });
});

serverTest('a notification wakes a worker whose polls have slowed down', async () => {
  const host = await startHost();
  const claims = [];
  const client = connect(host.url, { debug: (_, text) => text.includes('hops') && claims.push(text) });
  await hostOn({ database: client }).startWorker({ handlers: { task() {} } });
  await eventually(() => expect(claims.length).toBeGreaterThan(6));

  // Polls alone would make about 20 claims while 3,000 notifications are sent.
  const before = claims.length;
  for (let sent = 0; claims.length < before + 200; sent += 1) {
    expect(sent).toBeLessThan(3000);
    await host.sql.notify('workqueue', 'task');
    await sleep(3);
  }
});

test.each([
  [{ handlers: {} }, 'must have a handler for at least one type'],
  [{ handlers: { task: 'run' } }, '"handlers.task" must be a function'],
  [{ handlers: { task() {} }, concurrency: { tsak: 2 } }, 'for the type "tsak", which has no handler'],
  [{ handlers: { task() {} }, concurrency: 4 }, '"concurrency" must be an object keyed by job type'],
  [{ handlers: { task() {} }, concurrency: { task: 0 } }, '"concurrency.task" must be a whole number'],
  [{ handlers: { task() {} }, leaseMs: 10 }, '"leaseMs" must be a number of milliseconds between 1000'],
])('startWorker refuses %j', async (options, message) => {
  await expect((await startHost()).queue.startWorker(options)).rejects.toThrow(message);
});

test('a type may have any name', async () => {
  const host = await startHost();
  const types = ['constructor', '__proto__', 'NULL', 'a "b", {c} \\d'];
  await host.startWorker({ handlers: Object.fromEntries(types.map((type) => [type, () => {}])) });

  for (const type of types) await host.until(await host.enqueue({ type }), 'completed');
  expect((await host.read('workers { types }')).workers).toEqual([{ types: types.toSorted() }]);
});

for (const [which, earlier, isScheduled] of [
  ['has fallen due', {}, true],
  ['is assigned to its agent', { agent: 'edge' }, false],
  ['is of a higher priority, in another workspace', { workspaceId: 'other', priority: 'HIGH' }, false],
]) {
  serverTest(
    `an idle worker that hears of a job does not start it before one that nobody announced and that ${which}`,
    async () => {
      const host = await startHost();
      const unannounced = await host.enqueue({ ...earlier, runAt: inMinutes(5) });
      const held = gate();
      await host.startWorker({ agent: 'edge', handlers: { task: held.handler } });
      // By now it polls only twice a second.
      await sleep(700);
      await host.sql`UPDATE workqueue.queued_jobs SET run_at = now() - interval '1 minute', is_ready = ${!isScheduled}`;
      await host.enqueue();

      expect(await held.reach(1)).toMatchObject({ jobId: unannounced });
    },
  );
}

serverTest('a notification that makes no sense only wakes the workers', async () => {
  const host = await startHost();
  await host.startWorker({ handlers: { task() {} } });
  await sleep(200);
  for (const payload of ['', 'null', '{', '{"type":"task","agent":"","rank":1e9,"workspaceId":"home"}'])
    await host.sql`SELECT pg_notify('workqueue', ${payload})`;

  await host.until(await host.enqueue(), 'completed');
  expect(host.logs).toEqual([]);
});
