import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, startHost } from '../support/platform.ts';
import { eventually, gate, inMinutes, jobsOf, sleep, times } from '../support/waiting.ts';

const EVERY_KIND = [HOME, 'other'].flatMap((workspaceId) => ['task', 'mail'].map((type) => ({ workspaceId, type })));
const nameOf = ({ workspaceId, type }) => `${workspaceId} ${type}`;

test.each([
  [{ workspaceId: HOME, type: 'task' }, ['home mail', 'other mail', 'other task']],
  [{ workspaceId: HOME }, ['other mail', 'other task']],
  [{ allWorkspaces: true, type: 'task' }, ['home mail', 'other mail']],
  [{ allWorkspaces: true }, []],
])('the pause %j holds its jobs and no others, for a worker that starts later too', async (target, others) => {
  const host = await startHost();
  await host.queue.pause(target);
  await host.enqueueMany(EVERY_KIND);
  const started = [];
  const note = (job) => started.push(nameOf(job));
  await hostOn(host, { types: { task: { maxRunning: 5 } } }).startWorker({ handlers: { task: note, mail: note } });
  await eventually(() => expect(started.toSorted()).toEqual(others));
  await sleep(300);
  expect(started.toSorted()).toEqual(others);

  expect(await host.queue.unpause(target)).toEqual({ changed: 1 });
  await eventually(() => expect(started.toSorted()).toEqual(EVERY_KIND.map(nameOf).sort()));
  expect(await host.queue.unpause(target)).toEqual({ changed: 0 });
});

test('a running job finishes during a pause, and the held ones keep their order and attempts', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany(times(3, () => ({})));
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler } });
  const first = await held.reach(1);
  await host.queue.pause({ workspaceId: HOME });
  first.finish();
  await host.until(ids[0], 'completed');
  expect([first.signal.aborted, await host.ids('queuedJobs')]).toEqual([false, ids.slice(1)]);

  await host.queue.unpause({ workspaceId: HOME });
  expect(await held.reach(2)).toMatchObject({ jobId: ids[1], attempts: 1 });
});

serverTest('once pause resolves, no busy worker claims a matching job', async () => {
  const host = await startHost();
  await host.enqueueMany(times(60_000, () => ({})));
  for (const each of times(3, () => hostOn(host)))
    await each.startWorker({ handlers: { task() {} }, concurrency: { task: 10 } });
  const queued = () => host.queue.count({ workspaceId: HOME });

  for (let round = 0; round < 25; round += 1) {
    const before = await queued();
    await host.queue.unpause({ workspaceId: HOME });
    await eventually(async () => expect(await queued()).toBeLessThan(before));
    await host.queue.pause({ workspaceId: HOME });
    const atPause = await queued();
    await sleep(15);
    expect(await queued()).toBe(atPause);
  }
});

serverTest('pause waits for a claim that is under way, and lets other claims pass meanwhile', async () => {
  const host = await startHost();
  await host.sql.unsafe(`
    CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';
    CREATE TRIGGER stall AFTER INSERT ON workqueue.processing_jobs FOR EACH ROW WHEN (NEW.type = 'task') EXECUTE FUNCTION stall()`);
  const jobId = await host.enqueue();
  let pausing;
  await host.sql.begin(async (tx) => {
    await tx`SELECT pg_advisory_xact_lock(7)`;
    await host.startWorker({ handlers: { task() {} } });
    await host.startWorker({ handlers: { mail() {} } });
    await eventually(async () =>
      expect(await tx`SELECT FROM pg_locks WHERE objid = 7 AND NOT granted`).toHaveLength(1),
    );
    pausing = host.queue.pause({ workspaceId: HOME, type: 'task' }).then(() => host.getJob(jobId));
    await eventually(async () => expect((await host.read('pauses { type }')).pauses).toHaveLength(1));
    await host.until(await host.enqueue({ type: 'mail' }), 'completed');
  });

  expect(await pausing).toMatchObject({ attempts: 1 });
});

test("a paused workspace's urgent jobs hold up nobody, and priority stays exact among the rest", async () => {
  const host = await startHost();
  await host.queue.pause({ workspaceId: 'm-paused' });
  await host.enqueueMany([...jobsOf('m-paused', 2000, { priority: 'HIGH' }), ...jobsOf(HOME, 20)]);
  const started = [];
  const elsewhere = hostOn(host);
  async function task({ priority }) {
    started.push(priority);
    if (priority === 'NORMAL')
      await elsewhere.enqueue({ workspaceId: started.length % 4 === 1 ? 'a' : 'z', priority: 'HIGH' });
  }
  await host.startWorker({ handlers: { task } });

  await eventually(() => expect(started).toEqual(times(40, (index) => (index % 2 ? 'HIGH' : 'NORMAL'))));
});

test('more paused workspaces than one survey looks for do not hide one that is not paused', async () => {
  const host = await startHost();
  const paused = times(80, (index) => `a-${index}`);
  for (const workspaceId of paused) await host.queue.pause({ workspaceId });
  const [jobId] = await host.enqueueMany([{}, ...paused.map((workspaceId) => ({ workspaceId }))]);
  await host.startWorker({ handlers: { task() {} } });

  await host.until(jobId, 'completed');
});

test('pauses are independent, and each is lifted only by its own name', async () => {
  const host = await startHost();
  await host.enqueue();
  const targets = [
    { allWorkspaces: true },
    { allWorkspaces: true, type: 'task' },
    { workspaceId: HOME },
    { workspaceId: HOME, type: 'task' },
  ];
  for (const target of targets) await host.queue.pause(target);
  const read = () => host.read('pauses { type allWorkspaces } queuedJobs { nodes { waitReason } }');

  for (const [index, target] of targets.entries()) {
    expect(await read()).toEqual({
      pauses: targets.slice(index).map(({ type = null, allWorkspaces = false }) => ({ type, allWorkspaces })),
      queuedJobs: { nodes: [{ waitReason: 'PAUSED' }] },
    });
    expect(await host.queue.unpause(target)).toEqual({ changed: 1 });
  }
  expect(await read()).toEqual({ pauses: [], queuedJobs: { nodes: [{ waitReason: 'NO_WORKER' }] } });
});

test('a pause ends by itself at its time', async () => {
  const host = await startHost();
  const until = new Date(Date.now() + 1000);
  await host.queue.pause({ workspaceId: HOME, until });
  const jobId = await host.enqueue();
  await host.startWorker({ handlers: { task() {} } });
  await host.until(jobId, 'completed');

  expect(await host.sql`SELECT FROM workqueue.finished_jobs WHERE started_at >= ${until}`).toHaveLength(1);
  expect(await host.read('pauses { since }')).toEqual({ pauses: [] });
  expect(await host.queue.unpause({ workspaceId: HOME })).toEqual({ changed: 0 });
});

test('the verdict gives the reason and end of the pause that lasts longest, and pausing again changes those', async () => {
  const host = await startHost();
  await host.enqueueMany([{}, { runAt: inMinutes(5) }, { type: 'mail', workspaceId: 'other' }]);
  const until = new Date('2099-05-06T07:08:09Z');
  await host.queue.pause({ workspaceId: HOME, until: inMinutes(5), reason: 'Short' });
  await host.queue.pause({ allWorkspaces: true, type: 'task', until, reason: '  The provider is down ' });
  const fields =
    'summaries { health { status reason drainSeconds } } queuedJobs { nodes { waitReason } } pauses { reason since until }';
  const before = await host.read(fields);

  expect(before).toMatchObject({
    summaries: [
      {
        health: {
          status: 'PAUSED',
          reason:
            'This type is paused in every workspace until 2099-05-06 07:08:09 UTC ("The provider is down"), with 1 job due and 0 jobs running.',
          drainSeconds: null,
        },
      },
    ],
    queuedJobs: { nodes: [{ waitReason: 'PAUSED' }, { waitReason: 'SCHEDULED' }] },
    pauses: [{ reason: 'The provider is down', until: until.toISOString() }, { reason: 'Short' }],
  });
  expect(await host.read(fields, 'other')).toMatchObject({
    summaries: [{ health: { status: 'NO_WORKERS' } }],
    pauses: [before.pauses[0]],
  });

  await host.queue.pause({ workspaceId: HOME, reason: 'It answered 401 to Authorization: Bearer abcDEF123456' });
  const after = await host.read(fields);
  expect(after.pauses[1]).toEqual({
    reason: expect.not.stringContaining('abcDEF'),
    since: before.pauses[1].since,
    until: null,
  });
  expect(after.summaries[0].health.reason).toMatch(/^All work is paused until it is unpaused \("It answered 401/);
});

test.each([
  [{}, 'must have exactly one of "workspaceId" and "allWorkspaces"'],
  [{ type: 'task', workspaceId: undefined }, 'must have exactly one of'],
  [{ workspaceId: HOME, allWorkspaces: true }, 'must have exactly one of'],
  [{ allWorkspaces: false }, '"allWorkspaces" must be true'],
  [{ workspaceId: '' }, '"workspaceId" must not be blank'],
  [{ workspaceId: HOME, type: '' }, '"type" must not be blank'],
  [{ workspaceId: HOME, types: ['task'] }, '"types" is not a known key'],
  [{ workspaceId: HOME, until: 60_000 }, '"until" must be a valid Date'],
  [{ workspaceId: HOME, until: new Date(60_000) }, '"until" is in the past'],
  [{ workspaceId: HOME, reason: 'x'.repeat(1001) }, '"reason" must be at most 1000 characters'],
])('the wrong pause %# is refused, and changes nothing', async (given, message) => {
  const host = await startHost();
  await expect(host.queue.pause(given)).rejects.toThrow(message);
  await expect(host.queue.unpause(given)).rejects.toThrow('unpause: ');
  expect(await host.sql`TABLE workqueue.pauses`).toHaveLength(0);
});
