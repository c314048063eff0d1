import { serverTest } from '../support/needs.ts';
import { startHost } from '../support/platform.ts';
import { startScript } from '../support/processes.ts';
import { startProxy } from '../support/proxy.ts';
import { catchTimer, gate, sleep } from '../support/waiting.ts';

test('stop lets a running job finish within its grace, claims nothing more and unlists the worker', async () => {
  const host = await startHost();
  const held = gate();
  const [first, second] = await host.enqueueMany([{}, {}]);
  const worker = await host.startWorker({ handlers: { task: held.handler } });
  const running = await held.reach(1);
  const stopping = Promise.all([worker.stop(), worker.stop()]);
  await sleep(100);
  running.finish();
  await stopping;

  expect(running.signal.aborted).toBe(false);
  expect([await host.getJob(first), await host.getJob(second)]).toMatchObject([
    { state: 'completed' },
    { attempts: 0 },
  ]);
  expect(await host.read('workers { agent }')).toEqual({ workers: [] });
});

test.each([
  ['throws', (signal) => sleep(60_000, null, { signal })],
  ['returns early', (signal) => sleep(60_000, null, { signal }).catch(() => {})],
  ['ignores it', () => new Promise(() => {})],
])('an interrupted job keeps its place and gains an attempt, when its handler %s', async (_, work) => {
  const host = await startHost();
  const ids = await host.enqueueMany([{ maxAttempts: 1 }, {}]);
  const before = await host.getJob(ids[0]);
  const worker = await host.startWorker({ handlers: { task: (_, { signal }) => work(signal) } });
  await host.until(ids[0], 'processing');
  await worker.stop({ graceMs: 20 });

  expect(await host.getJob(ids[0])).toEqual({ ...before, attempts: 1, maxAttempts: 2 });
  expect(await host.ids('queuedJobs')).toEqual(ids);
  expect(await host.read('totals { awaitingRetry }')).toEqual({ totals: { awaitingRetry: 0 } });
});

test('the grace is 25 seconds unless set', async () => {
  const host = await startHost();
  const held = gate();
  await host.enqueue();
  const worker = await host.startWorker({ handlers: { task: held.handler } });
  const { signal } = await held.reach(1);
  const grace = catchTimer(25_000);
  const stopped = worker.stop();
  const endGrace = await grace;
  await sleep(100);
  expect(signal.aborted).toBe(false);

  endGrace();
  await stopped;
  expect(signal.aborted).toBe(true);
});

test('a second stop with less patience is obeyed', async () => {
  const host = await startHost();
  const held = gate();
  await host.enqueue();
  const worker = await host.startWorker({ handlers: { task: held.handler } });
  const running = await held.reach(1);
  await Promise.all([worker.stop({ graceMs: 600_000 }), worker.stop({ graceMs: 0 })]);

  expect(running.signal.aborted).toBe(true);
  await expect(worker.stop({ graceMs: -1 })).rejects.toThrow('"graceMs" must be');
});

for (const [when, lines] of [
  ['at once', 'await (await queue.startWorker({ handlers })).stop({ graceMs: 0 });'],
  ['during start-up', 'await Promise.all([queue.startWorker({ handlers }), queue.close()]);'],
  [
    'twice, with a job running',
    'const worker = await queue.startWorker({ handlers }); await started; await Promise.all([worker.stop({ graceMs: 10 }), worker.stop()]);',
  ],
]) {
  serverTest(`a process whose worker is stopped ${when} exits by itself and loses no job`, async () => {
    const host = await startHost();
    const jobId = await host.enqueue({ maxAttempts: 1 });
    const run = startScript(
      host.url,
      `let begin; const started = new Promise((resolve) => { begin = resolve; });
       const handlers = { task: (_, { signal }) => new Promise((_, reject) => { begin(); signal.onabort = reject; }) };
       ${lines}`,
    );

    expect([await run.exited, run.stderr]).toEqual([0, '']);
    expect(await host.getJob(jobId)).toMatchObject({ state: 'queued' });
    expect(await host.read('workers { agent }')).toEqual({ workers: [] });
  });
}

for (const fault of ['goDown', 'goSilent']) {
  serverTest(`stop and close resolve when the database is away (${fault})`, async () => {
    const host = await startHost();
    const proxy = await startProxy(host.url);
    await host.enqueue();
    // In a process of its own, which shows too that nothing is left to keep it alive.
    const run = startScript(
      proxy.url,
      `const task = (_, { signal }) => new Promise((resolve) => {
        signal.onabort = () => resolve(console.log('aborted'));
        console.log('started');
      });
      const worker = await queue.startWorker({ handlers: { task } });
      process.once('SIGTERM', () => worker.stop({ graceMs: 0 }).then(queue.close).then(() => console.log('closed')));`,
    );
    await run.printed('started');
    proxy[fault]();
    run.child.kill('SIGTERM');

    expect([await run.exited, run.stdout]).toEqual([0, 'started\naborted\nclosed\n']);
  });
}
