import { RetryLater } from 'workqueue';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, NO_BACKOFF, startHost } from '../support/platform.ts';
import { abandon } from '../support/tables.ts';
import { eventually, gate, times } from '../support/waiting.ts';

const jobOf = async (host, jobId, fields) => (await host.read(`jobs(jobIds: ["${jobId}"]) { ${fields} }`)).jobs[0];

test("a job's history tells each attempt, newest first, and holds no secret", async () => {
  const host = await startHost(NO_BACKOFF);
  const jobId = await host.enqueue();
  expect(await jobOf(host, jobId, 'history { number }')).toEqual({ history: [] });
  await abandon(host.sql, jobId, 'gone');
  const held = gate();
  const first = await host.startWorker({ agent: 'first', handlers: { task: held.handler } });
  (await held.reach(1)).fail(new Error('Refused with password=hunter2secret'));
  (await held.reach(2)).fail(new RetryLater(0));
  await held.reach(3);
  await first.stop({ graceMs: 0 });
  await host.startWorker({ agent: 'second', handlers: { task: held.handler } });
  await held.reach(4);
  await host.queue.abort({ workspaceId: HOME, jobIds: [jobId] });
  await host.until(jobId, 'cancelled');
  await host.queue.resume({ workspaceId: HOME, jobIds: [jobId] });
  const last = await held.reach(5);
  expect((await jobOf(host, jobId, 'history { number }')).history).toHaveLength(5);
  last.finish();
  await host.until(jobId, 'completed');

  const { history } = await jobOf(
    host,
    jobId,
    'history { number outcome agent error short: error(maxLength: 4) startedAt endedAt }',
  );
  expect(history).toMatchObject([
    { number: 6, outcome: 'COMPLETED', agent: 'second', error: null },
    { number: 5, outcome: 'ABORTED', agent: 'second', error: null },
    { number: 4, outcome: 'INTERRUPTED', agent: 'first', error: null },
    { number: 3, outcome: 'POSTPONED', agent: 'first', error: null },
    { number: 2, outcome: 'FAILED', agent: 'first', error: expect.not.stringContaining('hunter2'), short: 'Ref…' },
    { number: 1, outcome: 'RESCUED', agent: 'default', error: expect.stringContaining('stopped answering') },
  ]);
  const moments = history.flatMap(({ startedAt, endedAt }) => [endedAt, startedAt]).reverse();
  expect(moments).toEqual(moments.toSorted());
});

test('a job that succeeds at once has a history without a row for it, and history is pruned with its job', async () => {
  const host = await startHost();
  const [dead] = await host.runUntilDead([{}]);
  const jobId = await host.enqueue();
  const worker = await host.startWorker({ handlers: { task() {} } });
  await host.until(jobId, 'completed');
  await worker.stop();
  expect(await jobOf(host, jobId, 'history { number outcome }')).toEqual({
    history: [{ number: 1, outcome: 'COMPLETED' }],
  });
  expect([...(await host.sql`SELECT job_id::text FROM workqueue.attempts`.values())]).toEqual([[dead]]);

  await host.age([dead], '2 days');
  await host.startWorker({ handlers: { task() {} } });
  await eventually(async () => expect(await host.sql`TABLE workqueue.attempts`).toHaveLength(0));
});

test('a running job shows the last line of its progress, made safe, and its next attempt starts with none', async () => {
  const host = await startHost({ ...NO_BACKOFF, redact: (text) => text.replace('Ada', 'someone') });
  const jobId = await host.enqueue({ maxAttempts: 3 });
  const held = gate();
  let report;
  const task = (job, context) => {
    report = context.progress;
    return held.handler(job, context);
  };
  await host.startWorker({ leaseMs: 2000, handlers: { task } });
  const shows = (expected) =>
    eventually(async () =>
      expect(await jobOf(host, jobId, '... on ProcessingJob { progress attemptsRemaining }')).toMatchObject(expected),
    );
  const first = await held.reach(1);
  await shows({ progress: null, attemptsRemaining: 2 });

  report('1 of 9 sources read');
  report('Asking for Ada with token=abc123def456');
  await shows({ progress: expect.stringMatching(/^Asking for someone with token=(?!abc)/) });
  report(`\0${'long '.repeat(5000)}`);
  await shows({ progress: expect.stringMatching(/^.{999}…$/) });
  report(42);
  await shows({ progress: '42' });
  first.fail(new Error('It failed'));
  await held.reach(2);
  await shows({ progress: null, attemptsRemaining: 1 });
});

test('finished jobs are listed newest first, filtered, counted and paged like the others', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany(
    times(12, (index) => ({
      type: index % 2 ? 'task' : 'mail',
      incidentId: `inc-${index % 3}`,
      workflowId: `flow-${index % 4}`,
      description: `Number ${index}`,
    })),
  );
  await host.enqueue({ workspaceId: 'other' });
  for (const jobId of ids.slice(0, 4)) await host.queue.cancel({ workspaceId: HOME, jobIds: [jobId] });
  await host.startWorker({ capacity: 1, handlers: { task() {}, mail() {} } });
  await host.until(ids[11], 'completed');

  for (const [filter, matches] of [
    ['{}', () => true],
    ['{ outcome: CANCELLED }', (index) => index < 4],
    ['{ outcome: COMPLETED, types: ["task"] }', (index) => index >= 4 && index % 2],
    ['{ types: [] }', () => false],
    ['{ incidentId: "inc-1", outcome: COMPLETED }', (index) => index >= 4 && index % 3 === 1],
    ['{ workflowId: "flow-2" }', (index) => index % 4 === 2],
    ['{ search: " NUMBER 1" }', (index) => index === 1 || index > 9],
  ]) {
    const expected = ids.filter((_, index) => matches(index)).reverse();
    const { page } = await host.read(
      `page: finishedJobs(first: 2, filter: ${filter}) { totalCount nodes { jobId } pageInfo { endCursor } }`,
    );
    const rest =
      page.nodes.length > 0
        ? await host.ids(`finishedJobs(after: "${page.pageInfo.endCursor}", filter: ${filter})`)
        : [];
    expect([filter, page.totalCount, ...page.nodes.map(({ jobId }) => jobId), ...rest]).toEqual([
      filter,
      expected.length,
      ...expected,
    ]);
    expect(await host.ids(`finishedJobs(last: 3, filter: ${filter})`)).toEqual(expected.slice(-3));
  }
});

serverTest('beside busy workers, every figure under one workQueue equals its list', async () => {
  const host = await startHost({ types: { task: { maxAttempts: 2, backoffMs: () => 30 } } });
  await host.enqueueMany(times(20_000, (index) => ({ payload: index })));
  const task = ({ payload }) => payload % 5 === 0 && Promise.reject(new Error('It failed'));
  await hostOn(host, { types: { task: { backoffMs: () => 30 } } }).startWorker({
    handlers: { task },
    concurrency: { task: 20 },
  });
  const sum = (groups) => groups.reduce((total, { jobCount }) => total + jobCount, 0);

  const seen = new Set();
  for (let round = 0; round < 100; round += 1) {
    const read =
      await host.read(`totals { queued processing dead awaitingRetry } queuedJobs { totalCount } processingJobs { nodes { jobId } }
      deadJobs { totalCount } finishedJobs { totalCount } failureGroups { jobCount } retryingGroups { jobCount }`);
    const { queued, processing, dead } = read.totals;
    expect(read.totals).toEqual({
      queued: read.queuedJobs.totalCount,
      processing: read.processingJobs.nodes.length,
      dead: read.deadJobs.totalCount,
      awaitingRetry: sum(read.retryingGroups),
    });
    expect([sum(read.failureGroups), queued + processing + dead + read.finishedJobs.totalCount]).toEqual([
      dead,
      20_000,
    ]);
    seen.add(queued);
  }
  expect(seen.size).toBeGreaterThan(10);
});
