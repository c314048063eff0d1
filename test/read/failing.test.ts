import { RetryLater } from 'workqueue';
import { HOME, startHost } from '../support/platform.ts';
import { eventually, times } from '../support/waiting.ts';

const SLOW_RETRY = { backoffMs: () => 30 * 86_400_000 };
const OPTIONS = { types: { task: SLOW_RETRY, mail: SLOW_RETRY } };
const outage = (index = 0) => new Error(`The provider answered HTTP 503 after ${100 + index} ms`);
const CAUSE = 'The provider answered HTTP 503 after <duration>';
const healthOf = async (host) => (await host.read('summaries { health { status reason } }')).summaries[0].health;

/** Runs one attempt of each job. Those whose payload is true fail. */
async function run(host, failing, slots = 500) {
  await host.enqueueMany(failing.map((payload) => ({ payload })));
  let done = 0;
  const task = ({ payload }) => ++done && payload && Promise.reject(outage(done));
  const worker = await host.startWorker({ handlers: { task }, concurrency: { task: slots } });
  await eventually(() => expect(done).toBe(failing.length));
  await worker.stop();
}

test('a total outage is FAILING in its first minute, under default settings, and the reason quotes its cause', async () => {
  const host = await startHost();
  await run(
    host,
    times(2000, () => false),
  );
  await host.failOnce([{ error: new Error('A rarer cause') }]);
  await run(
    host,
    times(500, () => true),
  );

  expect(await healthOf(host)).toEqual({
    status: 'FAILING',
    reason: `The last 20 attempts failed, and 501 jobs await a retry, most often after "${CAUSE}".`,
  });
});

test('it is still FAILING on its tenth day, when no attempt has been made for days', async () => {
  const host = await startHost(OPTIONS);
  await run(
    host,
    times(30, () => true),
  );
  await host.age(await host.ids('queuedJobs'), '10 days');
  await host.sql`UPDATE workqueue.attempts SET started_at = started_at - interval '10 days', ended_at = ended_at - interval '10 days'`;
  await host.sql`DELETE FROM workqueue.activity_counts`;

  expect(await healthOf(host)).toMatchObject({ status: 'FAILING' });
});

test('a schedule whose only job has failed three times running is FAILING, and not before', async () => {
  const host = await startHost(OPTIONS);
  let runs = 0;
  await host.startWorker({ handlers: { task: () => ++runs > 25 && Promise.reject(outage()) } });
  await host.queue.schedule({ workspaceId: HOME, key: 'poll', type: 'task', everyMs: 5 });
  const jobId = await eventually(
    async () =>
      (await host.ids('queuedJobs(filter: { awaitingRetry: true })'))[0] ?? Promise.reject(new Error('None yet')),
  );

  for (const [attempts, status] of [
    [1, 'HEALTHY'],
    [2, 'HEALTHY'],
    [3, 'FAILING'],
  ]) {
    await host.until(jobId, { state: 'queued', attempts });
    expect(await healthOf(host)).toMatchObject({ status });
    if (attempts < 3) await host.queue.resume({ workspaceId: HOME, jobIds: [jobId] });
  }
});

test.each([
  ['one failure in fifty', (index) => index % 50 === 49, 'HEALTHY'],
  ['one in three', (index) => index % 3 === 0, 'HEALTHY'],
  ['four in five', (index) => index % 5 !== 4, 'FAILING'],
])('%s gets its verdict, whether jobs run one at a time or all at once', async (_, fails, status) => {
  for (const slots of [1, 500]) {
    const host = await startHost(OPTIONS);
    await run(host, times(200, fails), slots);
    expect(await healthOf(host)).toMatchObject({ status });
  }
});

test('dead jobs with none awaiting a retry are not FAILING', async () => {
  const host = await startHost();
  await host.runUntilDead(times(10, () => ({})));

  expect(await healthOf(host)).toMatchObject({ status: 'NEEDS_ATTENTION' });
});

test('once new jobs succeed the verdict clears, and the reason says how many old ones wait and why', async () => {
  const host = await startHost(OPTIONS);
  await run(
    host,
    times(500, () => true),
  );
  await run(host, [false, false, false]);

  expect(await healthOf(host)).toEqual({
    status: 'HEALTHY',
    reason: `Nothing is due, with 0 jobs running, but 500 jobs await a retry, most often after "${CAUSE}".`,
  });
});

test('jobs that are all postponed are not FAILING, and the reason says so', async () => {
  const host = await startHost(OPTIONS);
  await host.failOnce(times(40, () => ({ error: new RetryLater(600_000) })));

  expect(await healthOf(host)).toEqual({
    status: 'HEALTHY',
    reason: 'Nothing is due, with 0 jobs running, but 40 jobs have been postponed by their handlers.',
  });
});

test('FAILING comes after NO_WORKERS and before dead work', async () => {
  const host = await startHost(OPTIONS);
  await host.runUntilDead([{}]);
  await run(host, [true, true, true]);
  expect(await healthOf(host)).toMatchObject({ status: 'FAILING' });
  await host.enqueue();
  expect(await healthOf(host)).toMatchObject({ status: 'NO_WORKERS' });
});

test('jobs that await a retry are grouped by cause with their incidents, and can be counted, resumed and cancelled by it', async () => {
  const host = await startHost(OPTIONS);
  host.loadIncidents = (_, ids) => ids.map((id) => ({ id, title: id }));
  const ids = await host.failOnce([
    ...times(3, (index) => ({ error: outage(index), incidentId: `inc-${index % 2}` })),
    { error: new Error('Rarer') },
  ]);
  await host.enqueue({ type: 'mail' });
  const fields = `retryingGroups { signature retrying pattern jobCount incidentCount incidents { title } } failureGroups { jobCount }
    queuedJobs { nodes { failureGroup { jobCount } } }`;
  const { retryingGroups, ...rest } = await host.read(fields);

  expect(retryingGroups).toMatchObject([
    {
      retrying: true,
      pattern: CAUSE,
      jobCount: 3,
      incidentCount: 2,
      incidents: [{ title: 'inc-0' }, { title: 'inc-1' }],
    },
    { pattern: 'Rarer', jobCount: 1, incidents: [] },
  ]);
  expect(rest).toEqual({
    failureGroups: [],
    queuedJobs: { nodes: [null, 3, 3, 3, 1].map((jobCount) => ({ failureGroup: jobCount && { jobCount } })) },
  });
  const [common, rare] = retryingGroups.map(({ signature }) => ({ workspaceId: HOME, filter: { signature } }));
  expect(await host.ids(`queuedJobs(filter: { signature: "${common.filter.signature}" })`)).toEqual(ids.slice(0, 3));
  const narrowed = [{}, { types: ['mail'] }, { awaitingRetry: false }, { incidentId: 'inc-0' }];
  expect(
    await Promise.all(narrowed.map((more) => host.queue.count({ ...common, filter: { ...common.filter, ...more } }))),
  ).toEqual([3, 0, 0, 2]);
  expect([await host.queue.resume(rare), await host.queue.cancel(common)]).toEqual([{ changed: 1 }, { changed: 3 }]);
  expect((await host.read(fields)).retryingGroups).toMatchObject([{ pattern: 'Rarer' }]);
});

test("a group's related groups have its cause in other types, dead or retrying, and in no other workspace", async () => {
  const host = await startHost(OPTIONS);
  await host.runUntilDead([
    { error: outage() },
    { error: new Error('Unrelated') },
    { type: 'mail', error: outage(), workspaceId: 'other' },
  ]);
  await host.failOnce([
    { error: outage(1) },
    { error: outage(2) },
    ...times(3, () => ({ type: 'mail', error: outage(3) })),
  ]);
  const { failureGroups, retryingGroups } =
    await host.read(`failureGroups { signature pattern related { type retrying jobCount } }
    retryingGroups(type: "task") { signature related { type retrying } }`);
  const [dead, unrelated] = [CAUSE, 'Unrelated'].map((wanted) =>
    failureGroups.find(({ pattern }) => pattern === wanted),
  );

  expect(dead.related).toEqual([
    { type: 'mail', retrying: true, jobCount: 3 },
    { type: 'task', retrying: true, jobCount: 2 },
  ]);
  expect(unrelated.related).toEqual([]);
  expect(retryingGroups).toEqual([
    {
      signature: dead.signature,
      related: [
        { type: 'mail', retrying: true },
        { type: 'task', retrying: false },
      ],
    },
  ]);
});

test('the filter `pattern` finds dead and failing jobs by the words of their cause, placeholders included', async () => {
  const host = await startHost();
  const errors = ['Gave up after 31 ms on billing', 'Gave up after 950 ms on billing', 'Gave up after 31 ms on search'];
  const jobs = errors.map((message, index) => ({ type: `type-${index}`, error: new Error(message) }));
  const dead = await host.runUntilDead(jobs);
  const failing = await host.failOnce(jobs);
  const filter = '(filter: { pattern: " AFTER <duration> on billing " })';

  expect((await host.ids(`deadJobs${filter}`)).sort()).toEqual(dead.slice(0, 2));
  expect((await host.ids(`queuedJobs${filter}`)).sort()).toEqual(failing.slice(0, 2));
  expect(await host.read(`deadJobs${filter} { totalCount } queuedJobs${filter} { totalCount }`)).toEqual({
    deadJobs: { totalCount: 2 },
    queuedJobs: { totalCount: 2 },
  });
  await expect(host.queue.cancel({ workspaceId: 'home', filter: { pattern: ' ' } })).rejects.toThrow(
    'must not be blank',
  );
});
