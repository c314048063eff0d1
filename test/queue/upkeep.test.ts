import { HOME, hostOn, startHost } from '../support/platform.ts';
import { miscounts } from '../support/recount.ts';
import { eventually, times } from '../support/waiting.ts';

const idle = { handlers: { nothing() {} } };
const pruned = (host, jobId) => eventually(async () => expect(await host.getJob(jobId)).toBeNull());

test('finished history stays for a day after it ends, and then workers remove it', async () => {
  const host = await startHost();
  const [oldDead, recentDead] = await host.runUntilDead([{}, {}]);
  const [completed, cancelled, waiting] = await host.enqueueMany([{ type: 'quick' }, {}, {}]);
  await host.queue.cancel({ workspaceId: HOME, jobIds: [cancelled] });
  const worker = await host.startWorker({ handlers: { quick() {} } });
  await host.until(completed, 'completed');
  await worker.stop();
  await host.age([oldDead, completed, cancelled, waiting], '24 hours 1 minute');
  await host.age([recentDead], '23 hours 59 minutes');
  await host.startWorker(idle);

  for (const jobId of [oldDead, completed, cancelled]) await pruned(host, jobId);
  expect(await host.ids('deadJobs')).toEqual([recentDead]);
  expect(await host.read('totals { queued dead }')).toEqual({ totals: { queued: 1, dead: 1 } });
});

test('a job enqueued three weeks ago that dies now stays for a day from now', async () => {
  const host = await startHost();
  const [marker] = await host.runUntilDead([{}]);
  const jobId = await host.enqueue({ maxAttempts: 1 });
  await host.age([jobId], '21 days');
  const worker = await host.startWorker({ handlers: { task: () => Promise.reject(new Error('no')) } });
  await host.until(jobId, 'dead');
  await worker.stop();
  await host.age([marker], '2 days');
  await host.startWorker(idle);

  await pruned(host, marker);
  expect(await host.ids('deadJobs')).toEqual([jobId]);
});

test('retention can be made longer', async () => {
  const host = await startHost({ retentionMs: 7 * 86_400_000 });
  const [kept, gone] = await host.runUntilDead([{}, {}]);
  await host.age([kept], '6 days');
  await host.age([gone], '8 days');
  await host.startWorker(idle);

  await pruned(host, gone);
  expect(await host.ids('deadJobs')).toEqual([kept]);
});

test('dead jobs can be kept longer than the rest, and the latest retention that a worker sets stands', async () => {
  const DAY = 86_400_000;
  const host = await startHost();
  const [dead] = await host.runUntilDead([{}]);
  const cancelled = await host.enqueueMany([{}, {}]);
  await host.queue.cancel({ workspaceId: HOME, all: true });
  const deploy = async (options) => (await hostOn(host, options).startWorker(idle)).stop();
  await deploy({ retentionMs: 3 * DAY, deadRetentionMs: 30 * DAY });
  await host.age([dead], '20 days');
  await host.age([cancelled[0]], '2 days');
  await host.age([cancelled[1]], '4 days');

  await deploy({});
  expect([await host.ids('deadJobs'), await host.ids('finishedJobs')]).toEqual([[dead], [cancelled[0]]]);
  await deploy({ retentionMs: DAY });
  expect([await host.ids('deadJobs'), await host.ids('finishedJobs')]).toEqual([[dead], []]);
  await deploy({ deadRetentionMs: 7 * DAY });
  expect(await host.ids('deadJobs')).toEqual([]);
  expect(() => hostOn(host, { deadRetentionMs: 1000 })).toThrow('"deadRetentionMs" must be');
});

test('producers fold the counts when no worker is running', async () => {
  const host = await startHost();
  await Promise.all(times(700, () => host.enqueue()));

  await eventually(async () => expect(await host.sql`SELECT FROM workqueue.job_count_changes`).toHaveLength(0));
  expect(await host.queue.count({ workspaceId: HOME })).toBe(700);
});

test('waits are exact while the starts of many lanes lag, and a sweep brings those up to date', async () => {
  const host = await startHost();
  const types = times(150, (index) => `type-${index}`);
  const lagging = () => host.sql`SELECT FROM workqueue.job_counts WHERE is_start_exact IS NOT TRUE`;
  const rolledUp = () =>
    eventually(async () => expect(await host.sql`TABLE workqueue.job_count_changes`).toHaveLength(0));
  async function expectWaitsOfAnHour() {
    const { summaries } = await host.read('summaries { oldestWaitingSeconds }');
    expect(summaries.map((each) => Math.floor(each.oldestWaitingSeconds / 3600))).toEqual(types.map(() => 1));
    expect(await miscounts(host.sql)).toEqual([]);
  }
  const ids = await host.enqueueMany(types.flatMap((type) => [{ type }, { type }]));
  await host.sql`UPDATE workqueue.queued_jobs SET run_at = now() - interval '1 hour' * (1 + id % 2)`;
  await rolledUp();

  await host.queue.cancel({ workspaceId: HOME, jobIds: ids.filter((id) => id % 2 === 1) });
  await rolledUp();
  expect(await lagging()).toHaveLength(50);
  await expectWaitsOfAnHour();

  // A producer sweeps after its first rollup.
  await hostOn(host).enqueue({ workspaceId: 'other' });
  await eventually(async () => expect(await lagging()).toHaveLength(0));
  await expectWaitsOfAnHour();
});

test('the counts follow an operator who deletes or truncates by hand', async () => {
  const host = await startHost();
  await host.runUntilDead([{}, {}]);
  await host.enqueueMany([{}, {}]);
  const figures = () => host.read('totals { queued dead } failureGroups { jobCount }');

  await host.sql`DELETE FROM workqueue.jobs WHERE id % 2 = 0`;
  expect(await figures()).toEqual({ totals: { queued: 1, dead: 1 }, failureGroups: [{ jobCount: 1 }] });
  await eventually(async () => expect(await host.sql`SELECT FROM workqueue.job_count_changes`).toHaveLength(0));
  await host.sql`TRUNCATE workqueue.jobs`;
  expect(await figures()).toEqual({ totals: { queued: 0, dead: 0 }, failureGroups: [] });
});

test('the table refuses a row that cannot be', async () => {
  const host = await startHost();
  await host.enqueue();
  for (const change of ['rank = 25', 'attempts = 25']) {
    await expect(host.sql.unsafe(`UPDATE workqueue.queued_jobs SET ${change}`)).rejects.toThrow(
      'violates check constraint',
    );
  }
});
