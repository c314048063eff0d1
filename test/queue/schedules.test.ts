import { PermanentError } from 'workqueue';
import { HOME, hostOn, startHost } from '../support/platform.ts';
import { eventually, gate, sleep, times } from '../support/waiting.ts';

const POLL = { workspaceId: HOME, key: 'alerts', type: 'task', everyMs: 3_600_000, payload: { source: 'alerts' } };
const jobCount = async (host) => (await host.sql`SELECT FROM workqueue.jobs`).length;
const rewind = (host, interval) =>
  host.sql`UPDATE workqueue.schedules SET next_run_at = next_run_at - ${interval}::interval`;
const fired = (host) =>
  eventually(async () =>
    expect(await host.sql`SELECT FROM workqueue.schedules WHERE next_run_at < now()`).toHaveLength(0),
  );

test('a schedule enqueues one job at once, however often it is set', async () => {
  const host = await startHost();
  await Promise.all(times(5, () => host.queue.schedule(POLL)));
  const ids = await host.ids('queuedJobs');
  await host.queue.cancel({ workspaceId: HOME, all: true });
  await host.queue.schedule(POLL);

  expect(await jobCount(host)).toBe(1);
  expect(await host.getJob(ids[0])).toMatchObject({ payload: POLL.payload });
});

test('it enqueues one job per interval however many workers there are, and does not catch up after an outage', async () => {
  const host = await startHost();
  const seen = [];
  for (const each of times(3, () => hostOn(host)))
    await each.startWorker({ handlers: { task: ({ jobId }) => seen.push(jobId) } });
  await host.queue.schedule(POLL);

  for (const [index, gap] of ['1 hour', '1 hour', '30 hours'].entries()) {
    await host.until(await eventually(() => seen[index] ?? Promise.reject(new Error('not yet'))), 'completed');
    await rewind(host, gap);
    await fired(host);
    expect(await jobCount(host)).toBe(index + 2);
  }
  await sleep(700);
  expect(await jobCount(host)).toBe(4);
});

test('it never overlaps itself, and goes on after one of its jobs dies', async () => {
  const host = await startHost();
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler }, concurrency: { task: 5 } });
  await host.queue.schedule({ ...POLL, everyMs: 50 });
  const first = await held.reach(1);
  await sleep(800);
  expect(await jobCount(host)).toBe(1);

  first.fail(new PermanentError('gone'));
  await held.reach(2);
  expect(await host.getJob(first.jobId)).toMatchObject({ state: 'dead' });
});

test('setting it again changes its jobs, and unschedule ends it in that workspace alone', async () => {
  const host = await startHost();
  const seen = [];
  await host.startWorker({ handlers: { task: ({ payload }) => seen.push(payload) } });
  await host.queue.schedule(POLL);
  await host.queue.schedule({ ...POLL, everyMs: 30, payload: 'new' });
  await eventually(() => expect(seen).toContain('new'));

  expect(await host.queue.unschedule({ workspaceId: 'other', key: POLL.key })).toEqual({ changed: 0 });
  expect(await host.queue.unschedule({ workspaceId: HOME, key: POLL.key })).toEqual({ changed: 1 });
  const atEnd = await jobCount(host);
  await sleep(700);
  expect(await jobCount(host)).toBe(atEnd);
  await expect(host.queue.schedule({ ...POLL, everyMs: 0 })).rejects.toThrow('"everyMs" must be');
});
