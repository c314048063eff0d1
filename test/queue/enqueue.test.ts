import { drizzle } from 'drizzle-orm/postgres-js';
import { createWorkQueue } from 'workqueue';
import { connect } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, openQueue, startHost } from '../support/platform.ts';
import { eventually, gate, inMinutes, sleep, times } from '../support/waiting.ts';

const JOB = { workspaceId: HOME, type: 'task' };

test('a job keeps what it was given', async () => {
  const host = await startHost();
  const given = {
    ...JOB,
    payload: { depth: 2 },
    description: `It's "quoted" \\ {braces}`,
    incidentId: 'inc-1',
    workflowId: 'flow',
    agent: 'edge',
    priority: 'HIGH',
    runAt: inMinutes(5),
    maxAttempts: 4,
    uniqueKey: 'key',
  };
  const { jobId, created } = await host.queue.enqueue(given);

  expect(created).toBe(true);
  expect(await host.getJob(jobId)).toEqual({
    ...given,
    jobId,
    attempts: 0,
    state: 'queued',
    lastError: null,
    enqueuedAt: expect.any(Date),
  });
});

test("getJob gives null for an unknown, malformed or another workspace's id", async () => {
  const host = await startHost();
  const jobId = await host.enqueue();

  for (const id of ['999', 'abc', '', '9'.repeat(30)]) expect(await host.getJob(id)).toBeNull();
  expect(await host.getJob(jobId, 'other')).toBeNull();
  expect(await host.getJob(` #${jobId} `)).toMatchObject({ jobId });
});

test('a job of a type that no worker takes is accepted and waits', async () => {
  const host = await startHost();
  await host.startWorker({ handlers: { task: () => {} } });
  const waiting = await host.enqueue({ type: 'unheard-of' });
  await host.until(await host.enqueue(), 'completed');

  expect(await host.getJob(waiting)).toMatchObject({ state: 'queued', attempts: 0 });
});

test('a payload reaches the handler as it was, and is stored as its own JSON type', async () => {
  const host = await startHost();
  const payloads = [
    '{"a":1}',
    [1, 'two', null],
    null,
    { snake_case: { camelCase: ['é😀\\u0000'] } },
    1.5,
    false,
    'x'.repeat(1 << 20),
  ];
  await host.enqueueMany(payloads.map((payload) => ({ payload })));
  const received = [];
  await host.startWorker({ handlers: { task: ({ payload }) => received.push(payload) } });

  await eventually(() => expect(received).toEqual(payloads));
  const stored = await host.sql`SELECT jsonb_typeof(payload) AS type FROM workqueue.jobs ORDER BY id`;
  expect(stored.map(({ type }) => type)).toEqual(['string', 'array', 'null', 'object', 'number', 'boolean', 'string']);
});

test("a payload that cannot be stored is refused by name, and the host's transaction goes on", async () => {
  const host = await startHost();
  const circular = { list: [] };
  circular.list.push(circular);
  const nested = times(10_000, () => 0).reduce((inner) => [inner], 0);
  const doubling = times(60, () => 0).reduce((inner) => [inner, inner], 0);
  const refused = [
    [{ a: { b: 'x\0' } }, /"payload" holds a NUL character .* at "a.b"/],
    [{ 'k\0': 1 }, /"payload" holds a NUL/],
    ['\ud800', /"payload" holds .*half a surrogate pair/],
    [{ n: 1n }, /"payload" holds a bigint at "n"/],
    [[Number.NaN], /"payload" holds NaN/],
    [[undefined], /"payload" holds undefined/],
    [{ run() {} }, /"payload" holds a function/],
    [{ tags: new Set() }, /"payload" holds an instance of Set at "tags"/],
    [{ at: new Date() }, /"payload" holds an instance of Date/],
    [circular, /"payload" holds a circular reference/],
    [nested, /"payload" is nested deeper than the limit of 200/],
    [doubling, /"payload" is larger than the limit of 1500000 bytes/],
    ['é'.repeat(800_000), /"payload" is larger than the limit/],
  ];

  await host.sql.begin(async (tx) => {
    for (const [payload, message] of refused)
      await expect(host.queue.enqueue({ ...JOB, payload }, { tx })).rejects.toThrow(message);
    await host.queue.enqueue(JOB, { tx });
  });
  expect(await host.queue.count({ workspaceId: HOME })).toBe(1);
});

test('a bad job gets an error that names the cause, and nothing of its batch is added', async () => {
  const host = await startHost();
  const refused = [
    [{ workspaceId: HOME }, 'enqueue: "type" is required.'],
    [{ ...JOB, workspaceId: ' ' }, '"workspaceId" must not be blank'],
    [{ ...JOB, prority: 'HIGH' }, '"prority" is not a known key'],
    [{ ...JOB, priority: 'URGENT' }, '"priority" must be one of CRITICAL, HIGH, NORMAL, LOW, got "URGENT"'],
    [{ ...JOB, runAt: new Date('never') }, '"runAt" must be a valid Date'],
    [{ ...JOB, runAt: new Date(8e15) }, '"runAt" must be before the year 10000'],
    [{ ...JOB, maxAttempts: 0 }, '"maxAttempts" must be a whole number between 1 and 1000000, got 0'],
    [{ ...JOB, incidentId: 7 }, '"incidentId" must be a string, got 7'],
    [{ ...JOB, uniqueKey: 'k'.repeat(256) }, '"uniqueKey" must be at most 255 characters'],
    [{ ...JOB, description: 'd'.repeat(4001) }, '"description" must be at most 4000 characters'],
    [{ ...JOB, description: '\0' }, '"description" holds a NUL character'],
    [undefined, 'must be an object'],
  ];
  for (const [job, message] of refused) await expect(host.queue.enqueue(job)).rejects.toThrow(message);
  await expect(host.queue.enqueueMany([JOB, { ...JOB, type: '' }])).rejects.toThrow('"jobs[1].type" must not be blank');
  await expect(host.queue.enqueueMany(new Array(1_000_001))).rejects.toThrow('must have at most 1000000 items');
  const large = { ...JOB, payload: 'x'.repeat(1_000_000) };
  await expect(host.queue.enqueueMany(times(9000, () => large))).rejects.toThrow(
    /"jobs\[199\]" takes the batch past the limit/,
  );
  await expect(host.queue.enqueue(JOB, { tx: {} })).rejects.toThrow('"tx" must be a transaction');

  expect(await host.queue.count({ workspaceId: HOME })).toBe(0);
});

test('names of the greatest length fit every index, and a priority may be typed in any case', async () => {
  const host = await startHost();
  const name = (seed) => times(255, (index) => String.fromCharCode(0x4e00 + ((index * seed * 7919) % 20_000))).join('');
  const job = {
    workspaceId: name(1),
    type: name(2),
    agent: name(3),
    uniqueKey: name(4),
    priority: ' high ',
    runAt: new Date(-8e15),
  };

  expect(await host.getJob(await host.enqueue(job), job.workspaceId)).toMatchObject({
    type: job.type,
    priority: 'HIGH',
  });
});

test.each([
  [{}, '"database" is required'],
  [
    { database: 'mysql://user:hunter2@host' },
    /^createWorkQueue: "database" must be a postgres:\/\/ URL or a client of postgres 4\.$/,
  ],
  [
    { database: 'postgres://host', retentionMs: 1000 },
    '"retentionMs" must be a number of milliseconds between 86400000',
  ],
  [{ database: 'postgres://host', types: { task: { timeoutMs: -1 } } }, '"types.task.timeoutMs" must be'],
  [{ database: 'postgres://host', types: { task: { backoffMs: 5 } } }, '"types.task.backoffMs" must be a function'],
  [{ database: 'postgres://host', logger: {} }, '"logger" must have the methods'],
])('createWorkQueue refuses %j', (options, message) => {
  expect(() => createWorkQueue(options)).toThrow(message);
});

test.each([
  ['postgres', (sql, work) => sql.begin(work)],
  ['Drizzle', (sql, work) => drizzle(sql).transaction(work)],
  ['nested Drizzle', (sql, work) => drizzle(sql).transaction((tx) => tx.transaction(work))],
])("an enqueue commits or rolls back with the host's %s transaction", async (_, transact) => {
  const host = await startHost();
  const failing = transact(host.sql, async (tx) => {
    await host.queue.enqueueMany([JOB, JOB], { tx });
    throw new Error('changed my mind');
  });
  await expect(failing).rejects.toThrow('changed my mind');
  expect(await host.read('summaries { type }')).toEqual({ summaries: [] });

  const { jobId } = await transact(host.sql, (tx) => host.queue.enqueue({ ...JOB, payload: { a_b: 1 } }, { tx }));
  expect(await host.getJob(jobId)).toMatchObject({ payload: { a_b: 1 } });
});

serverTest('an enqueue in a transaction waits on no other connection', async () => {
  const host = await startHost();
  const single = connect(host.url, { max: 1 });
  const { queue } = openQueue({ database: single });

  await single.begin(async (tx) => {
    for (let index = 0; index < 600; index += 1)
      await queue.enqueue({ ...JOB, uniqueKey: `key-${index % 550}` }, { tx });
  });
  expect(await queue.count({ workspaceId: HOME })).toBe(550);
});

test('a job is enqueued at the time of its statement, not of a long transaction', async () => {
  const host = await startHost();
  const [began, { jobId }] = await host.sql.begin(async (tx) => {
    const [{ ms }] = await tx`SELECT date_part('epoch', now()) * 1000 AS ms`;
    await sleep(200);
    return [ms, await host.queue.enqueue(JOB, { tx })];
  });
  expect((await host.getJob(jobId)).enqueuedAt - began).toBeGreaterThan(150);
});

serverTest('a rollback wakes nobody, and a burst sends far fewer notifications than it has jobs', async () => {
  const host = await startHost();
  const heard = [];
  await host.sql.listen('workqueue', (payload) => heard.push(JSON.parse(payload).type));
  await host.sql
    .begin((tx) => host.queue.enqueue({ ...JOB, type: 'undone' }, { tx }).then(() => Promise.reject()))
    .catch(() => {});
  await host.enqueue({ type: 'kept' });
  await eventually(() => expect(heard).toEqual(['kept']));

  await Promise.all(times(2000, () => host.enqueue()));
  await host.enqueue({ type: 'last' });
  await eventually(() => expect(heard.some((type) => type === 'last' || type === '')).toBe(true));
  expect(heard.length).toBeLessThan(500);
});

serverTest('enqueueMany takes 100,000 jobs and gives their results in order', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany(times(100_000, (index) => ({ payload: index })));

  expect(new Set(ids).size).toBe(100_000);
  for (const index of [0, 54_321, 99_999]) expect(await host.getJob(ids[index])).toMatchObject({ payload: index });
  const { queuedJobs } = await host.read('queuedJobs { allJobIds }');
  expect(queuedJobs.allJobIds.join()).toBe(ids.join());
  await host.enqueue();
  const { errors } = await host.request('{ workQueue { queuedJobs { allJobIds } } }');
  expect(errors).toMatchObject([
    { message: expect.stringContaining('limit of 100000'), extensions: { code: 'BAD_USER_INPUT' } },
  ]);
});

test('a unique key holds within a workspace and type, while the job is queued or processing', async () => {
  const host = await startHost();
  const keyed = { ...JOB, uniqueKey: 'once' };
  const { jobId } = await host.queue.enqueue(keyed);
  const batch = [
    { ...keyed, type: 'other' },
    keyed,
    { ...keyed, workspaceId: 'other', agent: 'away' },
    { ...keyed, type: 'other' },
  ];
  const results = await host.queue.enqueueMany(batch);
  expect(results.map(({ created }) => created)).toEqual([true, false, true, false]);
  expect([results[1].jobId, results[3].jobId]).toEqual([jobId, results[0].jobId]);

  const held = gate();
  const worker = await host.startWorker({ handlers: { task: held.handler } });
  const running = await held.reach(1);
  expect(await host.queue.enqueue(keyed)).toEqual({ jobId, created: false });
  running.finish();
  await worker.drain();
  expect(await host.queue.enqueue(keyed)).toMatchObject({ created: true });
});

serverTest('batches that hold the same keys in opposite orders agree on every id, without a deadlock', async () => {
  const host = await startHost();
  const other = hostOn(host);
  for (let round = 0; round < 5; round += 1) {
    const jobs = times(1000, (index) => ({ uniqueKey: `${round}-${index}` }));
    const [forwards, backwards] = await Promise.all([host.enqueueMany(jobs), other.enqueueMany(jobs.toReversed())]);
    expect(backwards.toReversed()).toEqual(forwards);
  }
});

serverTest("an enqueue always gets a job, even as the key's holder finishes", async () => {
  const host = await startHost();
  await host.startWorker({ handlers: { task: () => {} } });
  const produce = async () => {
    for (let index = 0; index < 200; index += 1) expect(await host.enqueue({ uniqueKey: 'hot' })).toMatch(/^\d+$/);
  };
  await Promise.all(times(4, produce));
});

test('a closed queue says so', async () => {
  const { queue } = await startHost();
  await Promise.all([queue.close(), queue.close()]);

  await expect(queue.enqueue(JOB)).rejects.toThrow('The work queue is closed.');
  await expect(queue.startWorker({ handlers: { task() {} } })).rejects.toThrow('The work queue is closed.');
});
