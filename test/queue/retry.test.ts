import { sql } from 'drizzle-orm';
import { jsonb, pgTable, text, timestamp } from 'drizzle-orm/pg-core';
import { RetryRefusedError } from 'workqueue';
import { HOME, startHost } from '../support/platform.ts';
import { times } from '../support/waiting.ts';

const audit = pgTable('audit', {
  who: text('who'),
  at: timestamp('at', { withTimezone: true }),
  detail: jsonb('detail'),
});

async function withDeadJob(job) {
  const host = await startHost();
  await host.sql`CREATE TABLE audit (who text, at timestamptz, detail jsonb)`;
  const [jobId] = await host.runUntilDead([{ incidentId: 'inc-1', priority: 'HIGH', description: 'Look', ...job }]);
  const retry = (request) =>
    host.queue.retry({ workspaceId: HOME, jobId, requestedBy: 'user-1', confirm: () => {}, ...request });
  return { host, jobId, retry };
}

test('a retry is a new job with no attempts, and the original stays dead and counted', async () => {
  const { host, jobId, retry } = await withDeadJob();
  const made = await retry();

  const { payload, incidentId, priority, description, maxAttempts } = await host.getJob(jobId);
  expect(made.jobId).not.toBe(jobId);
  expect(await host.getJob(made.jobId)).toMatchObject({
    payload,
    incidentId,
    priority,
    description,
    maxAttempts,
    state: 'queued',
    attempts: 0,
    lastError: null,
  });
  expect(await host.read('totals { queued dead }')).toEqual({ totals: { queued: 1, dead: 1 } });
});

test('confirm gets a Drizzle transaction that commits with the retry', async () => {
  const { host, jobId, retry } = await withDeadJob();
  const row = { who: 'user-1', at: new Date('2026-01-02T03:04:05.678Z'), detail: { job_id: jobId } };
  let seen;
  await retry({
    confirm: async (tx, job) => {
      await tx.transaction((inner) => inner.insert(audit).values(row));
      seen = [
        job,
        await tx.select().from(audit),
        await tx.execute(sql`SELECT jsonb_typeof(detail) AS type FROM audit`),
      ];
    },
  });

  expect(seen).toMatchObject([{ jobId, state: 'dead', lastError: 'It failed' }, [row], [{ type: 'object' }]]);
  expect(await host.sql`SELECT FROM audit`).toHaveLength(1);
});

test.each([
  ['throwing', () => Promise.reject(new Error('The incident changed')), 'The incident changed'],
  ['returning false', () => false, 'confirm refused'],
])('confirm refuses by %s, and nothing is kept', async (_, refuse, message) => {
  const { host, retry } = await withDeadJob();
  const confirm = (tx) => tx.insert(audit).values({ who: 'user-1' }).then(refuse);

  await expect(retry({ confirm })).rejects.toThrow(message);
  expect(await host.sql`SELECT FROM audit`).toHaveLength(0);
  expect(await host.read('totals { queued } deadJobs { nodes { retry { requestedBy } } }')).toEqual({
    totals: { queued: 0 },
    deadJobs: { nodes: [{ retry: null }] },
  });
});

test('asking again, even at once, gives the same job without calling confirm', async () => {
  const { retry } = await withDeadJob();
  let calls = 0;
  const results = await Promise.all(times(6, () => retry({ confirm: () => ++calls })));

  expect(new Set(results.map(({ jobId }) => jobId)).size).toBe(1);
  expect(calls).toBe(1);
});

test('only a dead job of this workspace can be retried, and only with confirm', async () => {
  const { host, retry } = await withDeadJob();

  await expect(retry({ confirm: undefined })).rejects.toThrow('"confirm" must be a function');
  await expect(retry({ workspaceId: 'other' })).rejects.toThrow('was not found in this workspace');
  await expect(retry({ jobId: await host.enqueue() })).rejects.toThrow('is queued, and only a dead job can be retried');
  await expect(retry({ jobId: 'abc' })).rejects.toThrow('"jobId" must be a job id');
});

test('nothing else revives a dead job', async () => {
  const { host, jobId } = await withDeadJob();
  for (const action of ['resume', 'promote', 'demote', 'cancel']) {
    expect(await host.queue[action]({ workspaceId: HOME, jobIds: [jobId] })).toEqual({ changed: 0 });
  }
});

test('a retry is refused while another job holds its unique key, and works once that is free', async () => {
  const { host, retry } = await withDeadJob({ uniqueKey: 'key' });
  const holder = await host.enqueue({ uniqueKey: 'key' });

  const refusal = await retry().catch((error) => error);
  expect(refusal).toBeInstanceOf(RetryRefusedError);
  expect(refusal).toMatchObject({ holderJobId: holder, message: expect.stringContaining(`job ${holder} holds`) });
  expect([await host.ids('queuedJobs'), await host.ids('deadJobs(filter: { retried: true })')]).toEqual([[holder], []]);

  await host.queue.cancel({ workspaceId: HOME, jobIds: [holder] });
  expect(await host.getJob((await retry()).jobId)).toMatchObject({ state: 'queued', uniqueKey: 'key' });
});

test("a transaction inside confirm's can fail without the rest", async () => {
  const { host, retry } = await withDeadJob();
  await host.sql`CREATE TABLE kept (line text)`;
  const add = (tx, line) => tx.execute(sql`INSERT INTO kept VALUES (${line})`);
  const failing = (tx) => tx.transaction((inner) => add(inner, 'undone').then(() => inner.rollback())).catch(() => {});
  await retry({ confirm: (tx) => tx.transaction((inner) => add(inner, 'inner').then(() => failing(inner))) });

  expect([...(await host.sql`TABLE kept`)]).toEqual([{ line: 'inner' }]);
});

test('a dead job shows who retried it and how that went', async () => {
  const { host, jobId, retry } = await withDeadJob();
  const [untouched] = await host.runUntilDead([{}]);
  const made = await retry();
  await host.startWorker({ handlers: { task: () => {} } });
  await host.until(made.jobId, 'completed');

  const { deadJobs } = await host.read(
    'deadJobs(filter: { retried: true }) { totalCount nodes { jobId retry { requestedBy requestedAt job { jobId ... on FinishedJob { outcome } } } } }',
  );
  const expected = {
    requestedBy: 'user-1',
    requestedAt: expect.stringMatching(/Z$/),
    job: { jobId: made.jobId, outcome: 'COMPLETED' },
  };
  expect(deadJobs).toEqual({ totalCount: 1, nodes: [{ jobId, retry: expected }] });
  expect(await host.ids('deadJobs(filter: { retried: false })')).toEqual([untouched]);
});
