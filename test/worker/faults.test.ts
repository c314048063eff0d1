import { connect } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, NO_BACKOFF, startHost } from '../support/platform.ts';
import { startScript } from '../support/processes.ts';
import { startProxy } from '../support/proxy.ts';
import { abandon, complete } from '../support/tables.ts';
import { eventually, gate, inMinutes, sleep, times } from '../support/waiting.ts';

const idle = { handlers: { nothing() {} } };

async function behindProxy(options) {
  const host = await startHost(NO_BACKOFF);
  const proxy = await startProxy(host.url);
  return { host, proxy, cutOff: hostOn({ database: proxy.url }, { ...NO_BACKOFF, ...options }) };
}

test('heartbeats keep a claim alive far past its lease', async () => {
  const host = await startHost(NO_BACKOFF);
  await hostOn(host).startWorker(idle);
  await host.startWorker({ leaseMs: 1500, handlers: { task: (_, { signal }) => sleep(4000, null, { signal }) } });

  expect(await host.until(await host.enqueue(), 'completed')).toMatchObject({ attempts: 1 });
});

test('a heartbeat renews only the claims that the worker names', async () => {
  const host = await startHost();
  const worker = await host.startWorker(idle);
  const jobId = await host.enqueue();
  // As if the reply to its claim had been lost on the way.
  await abandon(host.sql, jobId, worker.workerId);

  await host.until(jobId, { state: 'queued', attempts: 1, lastError: expect.stringContaining('stopped answering') });
});

serverTest('eight processes that claim one job at a time never hold more, and never share a job', async () => {
  const host = await startHost();
  await host.sql`ANALYZE`;
  const runs = times(8, () =>
    startScript(host.url, 'await queue.startWorker({ handlers: { task: ({ jobId }) => console.log(jobId) } });'),
  );
  await eventually(async () => expect((await host.read('workers { agent }')).workers).toHaveLength(8), 60_000);
  const ids = await host.enqueueMany(times(1500, () => ({})));

  const busiest = [];
  await eventually(async () => {
    busiest.push(...(await host.sql`SELECT count(*)::int FROM workqueue.processing_jobs GROUP BY worker_id`));
    expect(runs.flatMap(({ stdout }) => stdout.match(/\d+\n/g) ?? []).length).toBeGreaterThanOrEqual(ids.length);
  });
  expect(new Set(busiest.map(({ count }) => count))).toEqual(new Set([1]));
  expect(runs.flatMap(({ stdout }) => stdout.match(/\d+/g) ?? []).sort()).toEqual(ids.toSorted());
});

for (const [report, line] of [
  ['success', ''],
  ['failure', 'throw new Error("late");'],
]) {
  serverTest(`a paused worker's late ${report} changes nothing, and its handler's signal is aborted`, async () => {
    const host = await startHost(NO_BACKOFF);
    const jobId = await host.enqueue();
    const paused = startScript(
      host.url,
      `const worker = await queue.startWorker({ leaseMs: 1000, handlers: { task: async (_, { signal }) => {
        signal.onabort = () => console.log('aborted');
        await new Promise((resolve) => { process.once('SIGCONT', resolve); console.log('started'); });
        worker.drain().then(() => console.log('reported'));
        ${line}
      } } });`,
    );
    await paused.printed('started');
    paused.child.kill('SIGSTOP');
    const held = gate();
    await host.startWorker({ handlers: { task: held.handler } });
    const second = await held.reach(1);
    paused.child.kill('SIGCONT');
    await Promise.all([paused.printed('aborted'), paused.printed('reported')]);

    expect(await host.getJob(jobId)).toMatchObject({
      state: 'processing',
      attempts: 2,
      lastError: expect.stringContaining('stopped answering'),
    });
    second.finish();
    await host.until(jobId, 'completed');
  });
}

serverTest('a job that completes just as it is being rescued stays completed', async () => {
  const host = await startHost(NO_BACKOFF);
  const jobId = await host.enqueue();
  await abandon(host.sql, jobId, 'slow');
  const witness = await host.enqueue();
  await abandon(host.sql, witness, 'slow');
  let rescuer;
  await host.sql.begin(async (tx) => {
    await complete(tx, jobId);
    rescuer = await host.startWorker(idle);
    await host.until(witness, 'queued');
  });
  await rescuer.stop();

  expect(await host.getJob(jobId)).toMatchObject({ state: 'completed', lastError: null });
});

serverTest(
  'a job that kills every worker that takes it ends up dead, and those workers drop off the list',
  async () => {
    const host = await startHost(NO_BACKOFF);
    const jobId = await host.enqueue({ maxAttempts: 2 });
    const lines =
      'await queue.startWorker({ leaseMs: 1000, handlers: { task: () => process.kill(process.pid, "SIGKILL") } });';
    for (const _ of [1, 2]) expect(await startScript(host.url, lines).exited).toBe('SIGKILL');
    await eventually(async () =>
      expect(await host.read('workers { agent } processingJobs { nodes { worker { agent } } }')).toEqual({
        workers: [],
        processingJobs: { nodes: [{ worker: null }] },
      }),
    );
    await host.startWorker(idle);

    await host.until(jobId, {
      state: 'dead',
      attempts: 2,
      lastError: expect.stringContaining('may have crashed, been killed'),
    });
  },
);

serverTest(
  'an outcome is written when the database returns, even after the lease, and the log is not flooded',
  async () => {
    const { host, proxy, cutOff } = await behindProxy();
    const held = gate();
    const [done, failed] = await host.enqueueMany([{}, { maxAttempts: 1 }]);
    await cutOff.startWorker({ leaseMs: 1000, handlers: { task: held.handler }, concurrency: { task: 2 } });
    await held.reach(2);
    proxy.goDown();
    held.started[0].finish();
    held.started[1].fail(new Error('its own error'));
    await sleep(3000);
    proxy.comeBack();

    expect(await host.until(done, 'completed')).toMatchObject({ attempts: 1 });
    await host.until(failed, { state: 'dead', lastError: 'its own error' });
    expect(cutOff.logs.length).toBeGreaterThan(0);
    expect(cutOff.logs.length).toBeLessThan(10);
  },
);

for (const fault of ['goDown', 'goSilent']) {
  serverTest(`a claim that cannot be renewed aborts its handler, and the job runs again (${fault})`, async () => {
    const { host, proxy, cutOff } = await behindProxy();
    const held = gate();
    const jobId = await host.enqueue();
    await cutOff.startWorker({ leaseMs: 1000, handlers: { task: held.handler } });
    const first = await held.reach(1);
    proxy[fault]();
    await eventually(() => expect(first.signal.aborted).toBe(true));
    proxy.comeBack();

    (await held.reach(2)).finish();
    expect(await host.until(jobId, 'completed')).toMatchObject({ attempts: 2 });
  });

  serverTest(
    `reads fail with a code of their own while the database is away, and recover by themselves (${fault})`,
    async () => {
      const { proxy, cutOff } = await behindProxy();
      const query = '{ workQueue { totals { queued } } }';
      await cutOff.request(query);
      proxy[fault]();
      expect(await cutOff.request(query)).toMatchObject({
        data: { workQueue: null },
        errors: [{ extensions: { code: fault === 'goDown' ? 'DATABASE_UNAVAILABLE' : 'TIMEOUT' } }],
      });
      expect(cutOff.logs).toMatchObject([{ message: 'workqueue: could not read from the database' }]);
      proxy.comeBack();

      await eventually(async () =>
        expect(await cutOff.request(query)).toEqual({ data: { workQueue: { totals: { queued: 0 } } } }),
      );
    },
  );
}

serverTest(
  'a process survives connections cut in mid-transaction and while listening, and jobs still start',
  async () => {
    const { host, proxy, cutOff } = await behindProxy();
    const [dead] = await host.runUntilDead([{}]);
    await cutOff.startWorker({ handlers: { task() {} } });
    const confirm = () =>
      sleep(100)
        .then(proxy.cut)
        .then(() => sleep(100));
    await expect(
      cutOff.queue.retry({ workspaceId: HOME, jobId: dead, requestedBy: 'user-1', confirm }),
    ).rejects.toThrow();

    await host.until(await host.enqueue(), 'completed');
    expect(await host.ids('deadJobs(filter: { retried: true })')).toEqual([]);
  },
);

serverTest(
  "slow reads time out, and neither they nor the host's transactions take a heartbeat's connection",
  async () => {
    const host = await startHost(NO_BACKOFF);
    const crowded = hostOn({ database: connect(host.url, { max: 2 }) }, NO_BACKOFF);
    const held = gate();
    await host.startWorker(idle);
    await crowded.startWorker({ leaseMs: 2000, handlers: { task: held.handler } });
    const jobId = await host.enqueue();
    const running = await held.reach(1);

    await host.sql.begin(async (tx) => {
      await tx`LOCK TABLE workqueue.failure_groups`;
      const replies = await Promise.all(
        times(30, () => crowded.request('{ workQueue { failureGroups { pattern } } }')),
      );
      const code = expect.stringMatching(/^(TIMEOUT|TOO_MANY_REQUESTS)$/);
      expect(replies).toMatchObject(times(30, () => ({ errors: [{ extensions: { code } }] })));
    });
    running.finish();
    expect(await host.until(jobId, 'completed')).toMatchObject({ attempts: 1 });
  },
);

for (const hours of [1, -1]) {
  serverTest(
    `an application clock that is ${hours} hour off starts nothing early, expires nothing and shows no negative age`,
    async () => {
      const host = await startHost();
      const [later, due] = await host.enqueueMany([{ runAt: inMinutes(30) }, {}]);
      const before = `globalThis.Date = class extends Date {
      constructor(...given) { super(...(given.length > 0 ? given : [Date.now()])); }
      static now() { return super.now() + ${hours} * 3_600_000; }
    };`;
      const run = startScript(
        host.url,
        `const handler = createWorkQueueHandler({ queue, viewer: () => ({ workspaceId: '${HOME}' }), loadIncidents: () => [] });
       await queue.startWorker({ leaseMs: 2000, handlers: { task: async () => {
         await queue.enqueue({ workspaceId: '${HOME}', type: 'unstaffed' });
         await new Promise((resolve) => setTimeout(resolve, 2500));
         const query = '{ workQueue { totals { oldestWaitingSeconds } processingJobs { nodes { runningSeconds worker { agent } } } } }';
         console.log(await (await handler.fetch('http://localhost/graphql?query=' + query)).text());
       } } });`,
        { before },
      );
      const { totals, processingJobs } = JSON.parse((await run.printed(/.*\n/))[0]).data.workQueue;

      for (const age of [totals.oldestWaitingSeconds, processingJobs.nodes[0].runningSeconds])
        expect(age > 2 && age < 600).toBe(true);
      expect(processingJobs.nodes[0].worker).toEqual({ agent: 'default' });
      expect(await host.until(due, 'completed')).toMatchObject({ attempts: 1 });
      expect(await host.getJob(later)).toMatchObject({ attempts: 0 });
    },
  );
}

serverTest('work goes on while another connection holds a snapshot open', async () => {
  const host = await startHost();
  await host.sql.begin('isolation level repeatable read', async (tx) => {
    await tx`SELECT FROM workqueue.jobs`;
    const ids = await host.enqueueMany(times(100_000, () => ({})));
    await host.startWorker({ handlers: { task() {} }, concurrency: { task: 1000 } });
    await eventually(async () => expect(await host.getJob(ids.at(-1))).toMatchObject({ state: 'completed' }), 80_000);
  });
  expect(await host.read('summaries { type }')).toEqual({ summaries: [] });
});
