import { AsyncLocalStorage } from 'node:async_hooks';
import { serverTest } from '../support/needs.ts';
import { hostOn, NO_BACKOFF, startHost } from '../support/platform.ts';
import { startScript } from '../support/processes.ts';
import { eventually, gate, times } from '../support/waiting.ts';

for (const workers of [1, 2]) {
  serverTest(`of ten jobs, only the one that kills its process dies (${workers} in the process)`, async () => {
    const host = await startHost(NO_BACKOFF);
    const ids = await host.enqueueMany(times(10, (index) => ({ maxAttempts: 3, payload: index === 4 })));
    await host.startWorker({ handlers: { other() {} } });
    const lines = `
      async function task({ payload: isKiller }) {
        await new Promise((resolve) => setTimeout(resolve, isKiller ? 300 : 600));
        if (isKiller) process.kill(process.pid, 'SIGKILL');
      }
      await Promise.all(Array.from({ length: ${workers} }, () => queue.startWorker({ leaseMs: 1000, handlers: { task }, concurrency: { task: ${10 / workers} } })));`;
    for (const attempts of [1, 2]) {
      expect(await startScript(host.url, lines).exited).toBe('SIGKILL');
      for (const jobId of ids) await host.until(jobId, { state: 'queued', attempts });
    }
    expect(await startScript(host.url, lines).exited).toBe('SIGKILL');
    startScript(host.url, lines);

    for (const [index, jobId] of ids.entries())
      await host.until(jobId, { state: index === 4 ? 'dead' : 'completed', attempts: 3 });
  });
}

test('jobs that run apart hold up no others', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany([{ priority: 'HIGH' }, { priority: 'HIGH' }, {}, {}, {}]);
  await host.sql`UPDATE workqueue.queued_jobs SET rescues = 2 WHERE id IN ${host.sql(ids.slice(0, 3))}`;
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler }, concurrency: { task: 5 } });
  await held.reach(3);
  held.started[0].finish();
  (await held.reach(4)).finish();
  await held.reach(5);

  expect(held.started.map(({ jobId }) => jobId)).toEqual([0, 3, 4, 1, 2].map((index) => ids[index]));
});

for (const [when, first] of [
  ['at once', ''],
  ['after an await', 'await null;'],
]) {
  serverTest(`heartbeats get in between the starts of handlers that block ${when}`, async () => {
    const host = await startHost(NO_BACKOFF);
    const ids = await host.enqueueMany(times(40, () => ({})));
    await host.startWorker({ handlers: { other() {} } });
    startScript(
      host.url,
      `await queue.startWorker({ leaseMs: 2000, concurrency: { task: 40 }, handlers: { async task() {
        ${first}
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150);
      } } });`,
    );

    for (const jobId of ids) expect(await host.until(jobId, 'completed')).toMatchObject({ attempts: 1 });
  });
}

test('each attempt and each call of onJobDead starts from a clean context, whoever started, enqueued or ran before', async () => {
  const storage = new AsyncLocalStorage();
  const seen = [];
  function note({ jobId }) {
    seen.push(storage.getStore() ?? 'nothing');
    storage.enterWith(`job ${jobId}`);
  }
  const host = await startHost({ onJobDead: note });
  const task = (job) => {
    note(job);
    throw new Error('It failed');
  };
  await storage.run('starter', () =>
    hostOn(host, { onJobDead: note }).startWorker({ handlers: { task }, concurrency: { task: 3 } }),
  );
  await storage.run('enqueuer', () => host.enqueueMany(times(9, () => ({ maxAttempts: 1 }))));

  await eventually(() => expect(seen).toEqual(times(18, () => 'nothing')));
});
