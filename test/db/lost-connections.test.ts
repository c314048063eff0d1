import { OutcomeUnknownError } from 'workqueue';
import { connect } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, NO_BACKOFF, startHost } from '../support/platform.ts';
import { startProxy } from '../support/proxy.ts';
import { eventually, sleep, times } from '../support/waiting.ts';

async function behindProxy(open = (url) => url, options = NO_BACKOFF) {
  const host = await startHost(NO_BACKOFF);
  const proxy = await startProxy(host.url);
  return { host, proxy, far: hostOn({ database: open(proxy.url) }, options) };
}

for (const [after, limits] of [
  ['cut', {}],
  ['silent', {}],
  ['cut', { maxRunning: 5 }],
]) {
  serverTest(
    `the jobs of a claim whose reply is lost run, with no attempt spent (${after}, ${JSON.stringify(limits)})`,
    async () => {
      const { host, proxy, far } = await behindProxy(undefined, { types: { task: limits } });
      await host.startWorker({ handlers: { other() {} } });
      const started = [];
      await far.startWorker({
        leaseMs: 3000,
        handlers: { task: ({ jobId }) => started.push(jobId) },
        concurrency: { task: 3 },
      });
      const lost = proxy.loseReply('in the reply', after);
      const ids = await host.enqueueMany(times(3, () => ({ maxAttempts: 1, payload: 'in the reply' })));
      await lost;

      for (const jobId of ids) await host.until(jobId, { state: 'completed', attempts: 1, maxAttempts: 1 });
      expect(started).toEqual(ids);
    },
  );
}

serverTest('a claim that commits after its connection was cut is found too', async () => {
  const { host, proxy, far } = await behindProxy();
  await host.sql.unsafe(`
    CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1); RETURN NULL; END';
    CREATE TRIGGER stall AFTER INSERT ON workqueue.processing_jobs FOR EACH ROW EXECUTE FUNCTION stall()`);
  const jobId = await host.enqueue({ maxAttempts: 1 });
  await far.startWorker({ leaseMs: 600_000, handlers: { task() {} } });
  await eventually(async () =>
    expect(
      await host.sql`SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'`,
    ).toHaveLength(1),
  );
  proxy.cut();

  await host.until(jobId, { state: 'completed', attempts: 1 });
});

for (const [name, open] of [
  ['a URL', undefined],
  ["the host's client", connect],
]) {
  serverTest(`when open connections go silent, every call settles and work goes on (${name})`, async () => {
    const { host, proxy, far } = await behindProxy(open);
    const [dead] = await host.runUntilDead([{}]);
    await far.startWorker({ handlers: { task() {} } });
    await far.until((await Promise.all(times(30, () => far.enqueue()))).at(-1), 'completed');
    proxy.silenceOpenConnections();
    const calls = await Promise.allSettled([
      far.enqueue(),
      far.enqueueMany([{ uniqueKey: 'a' }, { uniqueKey: 'b' }]),
      far.queue.cancel({ workspaceId: 'other', all: true }),
      far.queue.retry({ workspaceId: HOME, jobId: dead, requestedBy: 'user-1', confirm() {} }),
    ]);

    expect(calls).toEqual(times(4, () => ({ status: 'rejected', reason: expect.any(OutcomeUnknownError) })));
    // One silent connection is enough to have all of them replaced.
    for (const jobId of await Promise.all(times(30, () => far.enqueue())))
      await far.until(jobId, { state: 'completed', attempts: 1 });
  });
}

serverTest('connections that go silent while idle do not keep their places in the pool', async () => {
  const { proxy, far } = await behindProxy((url) => `${url}?max=2&idle_timeout=1`);
  await Promise.all(times(6, () => far.enqueue()));
  proxy.silenceOpenConnections();
  await sleep(1500);

  await eventually(() => far.enqueue());
});

serverTest(
  'an enqueue whose reply is lost says that its fate is unknown, and is safe to repeat with its key',
  async () => {
    const { host, proxy, far } = await behindProxy();
    await far.enqueue({ uniqueKey: 'first' });
    await host.sql`SELECT setval('workqueue.jobs_id_seq', 987654320)`;
    proxy.loseReply('987654321', 'cut');

    await expect(far.enqueue({ uniqueKey: 'key' })).rejects.toThrow('it is unknown whether the change was made');
    expect(await far.queue.enqueue({ workspaceId: HOME, type: 'task', uniqueKey: 'key' })).toEqual({
      jobId: '987654321',
      created: false,
    });
  },
);

serverTest('an enqueue that never reached the database does not say that its fate is unknown', async () => {
  const { proxy, far } = await behindProxy();
  proxy.goDown();

  expect(await far.enqueue().catch((error) => error)).toMatchObject({ name: 'Error', code: expect.any(String) });
});

serverTest('a call that only takes long is left alone', async () => {
  const host = await startHost();
  const [dead] = await host.runUntilDead([{}]);
  await host.sql.unsafe(`
    CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(6); RETURN NULL; END';
    CREATE TRIGGER stall AFTER INSERT ON workqueue.jobs FOR EACH ROW WHEN (NEW.type = 'slow') EXECUTE FUNCTION stall()`);

  await Promise.all([
    host.enqueue({ type: 'slow' }),
    host.queue.retry({ workspaceId: HOME, jobId: dead, requestedBy: 'user-1', confirm: () => sleep(6000) }),
  ]);
  expect(await host.queue.count({ workspaceId: HOME })).toBe(2);
});
