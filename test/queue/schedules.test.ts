import { PermanentError } from 'workqueue';
import { nextCronTime } from '../../dist/model/cron.js';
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

const NIGHTLY = { workspaceId: HOME, key: 'nightly', type: 'task', cron: '0 2 * * *' };
const scheduleOf = async (host) =>
  (await host.read('schedules { key type everySeconds cron timeZone nextRunAt job { jobId } }')).schedules[0];
const timeIn = (timeZone, instant) => new Date(instant).toLocaleTimeString('en-GB', { timeZone });

test.each([[undefined], ['Asia/Kolkata']])(
  'a cron schedule in the zone %s first fires at the next matching time',
  async (timeZone) => {
    const host = await startHost();
    await host.queue.schedule({ ...NIGHTLY, timeZone });
    const { nextRunAt, ...rest } = await scheduleOf(host);

    expect(rest).toEqual({
      key: 'nightly',
      type: 'task',
      everySeconds: null,
      cron: NIGHTLY.cron,
      timeZone: timeZone ?? 'UTC',
      job: null,
    });
    expect(timeIn(rest.timeZone, nextRunAt)).toBe('02:00:00');
    expect(Math.ceil((Date.parse(nextRunAt) - Date.now()) / 86_400_000)).toBe(1);
    expect(await jobCount(host)).toBe(0);
  },
);

test('a cron schedule fires once however many workers there are, does not catch up, and never overlaps itself', async () => {
  const host = await startHost();
  await host.queue.schedule(NIGHTLY);
  const { nextRunAt } = await scheduleOf(host);
  await rewind(host, '9 days');
  // A process that starts after the outage sets it again, which must not lose the run that is due.
  await host.queue.schedule(NIGHTLY);
  const held = gate();
  for (const each of times(3, () => hostOn(host))) await each.startWorker({ handlers: { task: held.handler } });
  const { jobId, fail } = await held.reach(1);
  expect(await scheduleOf(host)).toMatchObject({ nextRunAt, job: { jobId } });

  await rewind(host, '1 day');
  await fired(host);
  expect(await jobCount(host)).toBe(1);
  fail(new PermanentError('gone'));
  await host.until(jobId, 'dead');
  await rewind(host, '1 day');
  await held.reach(2);
});

test('a cron expression with seconds recurs, beside a stored one that this process cannot read', async () => {
  const host = await startHost();
  await host.queue.schedule(NIGHTLY);
  await host.sql`UPDATE workqueue.schedules SET time_zone = 'Not/Known', next_run_at = now()`;
  await host.queue.schedule({ ...NIGHTLY, key: 'often', cron: '* * * * * *', payload: 'often' });
  const seen = [];
  await host.startWorker({ handlers: { task: ({ payload }) => seen.push(payload) } });

  await eventually(() => expect(seen.slice(0, 2)).toEqual(['often', 'often']));
  expect(host.logs).toMatchObject([{ message: expect.stringContaining('next time of a cron schedule') }]);
});

test('a schedule can change between an interval and cron', async () => {
  const host = await startHost();
  await host.queue.schedule(NIGHTLY);
  await host.queue.schedule({ ...NIGHTLY, cron: '15 4 * * *' });
  expect(timeIn('UTC', (await scheduleOf(host)).nextRunAt)).toBe('04:15:00');
  await host.queue.schedule({ ...POLL, key: NIGHTLY.key });
  expect(await scheduleOf(host)).toMatchObject({ everySeconds: 3600, cron: null, timeZone: null, job: { jobId: '1' } });
  await host.queue.schedule(NIGHTLY);
  expect(timeIn('UTC', (await scheduleOf(host)).nextRunAt)).toBe('02:00:00');
});

// The database's clock cannot be moved to these days, so this asks the function that workers ask.
test.each([
  ['30 2 * * *', 'forward', '2027-03-13T12:00Z', ['03-14T07:00', '03-15T06:30']],
  ['30 1 * * *', 'back', '2027-11-06T12:00Z', ['11-07T05:30', '11-08T06:30']],
  ['30 1,13 * * *', 'back', '2027-11-07T00:00Z', ['11-07T05:30', '11-07T18:30']],
  ['* * * * *', 'forward', '2027-03-14T06:58Z', ['03-14T06:59', '03-14T07:00', '03-14T07:01']],
  ['* * * * *', 'back', '2027-11-07T05:58Z', ['11-07T05:59', '11-07T06:00', '11-07T06:01']],
  ['* * * * *', 'back, an hour on', '2027-11-07T06:58Z', ['11-07T06:59', '11-07T07:00', '11-07T07:01']],
])('"%s" in New York when the clocks go %s', (cron, _, from, expected) => {
  let time = new Date(from);
  const firings = expected.map(() => {
    time = nextCronTime({ cron, timeZone: 'America/New_York' }, new Date(time.getTime() + 300));
    return time.toISOString().slice(5, 16);
  });
  expect(firings).toEqual(expected);
});

test.each([
  [
    { cron: '  0\t2  * * * ', timeZone: ' europe/berlin ' },
    { cron: '0 2 * * *', timeZone: 'Europe/Berlin' },
  ],
  [{ cron: '0 9, 17 * * Mon-fri,' }, { cron: '0 9,17 * * Mon-fri' }],
  [{ cron: '0/15 9,, * * *' }, { cron: '0/15 9 * * *' }],
  [
    { cron: '@Daily', timeZone: 'utc' },
    { cron: '@Daily', timeZone: 'UTC' },
  ],
])('%j is read as people mean it', async (typed, clean) => {
  const host = await startHost();
  await host.queue.schedule({ ...NIGHTLY, ...typed });
  expect(await scheduleOf(host)).toMatchObject(clean);
});

test.each([
  [{ cron: '0 2 * *' }, '"cron" must be a cron expression such as "0 2 * * *", got "0 2 * *": it needs five fields'],
  [{ cron: '' }, 'it needs five fields'],
  [{ cron: '0 25 * * *' }, /"cron" must be a cron expression.*hour/],
  [{ cron: '0 0 30 2 *' }, 'no time matches it'],
  [{ cron: '2099-01-01T02:00:00' }, 'it has a colon'],
  [{ cron: '@reboot' }, '"cron" must be a cron expression'],
  [{ timeZone: 'Europe/Berlni' }, '"timeZone" must be an IANA time zone such as "Europe/Berlin", got "Europe/Berlni"'],
  [{ everyMs: 1000 }, 'must have exactly one of "everyMs" and "cron"'],
  [{ cron: undefined }, 'must have exactly one of "everyMs" and "cron"'],
  [{ cron: undefined, everyMs: 1000, timeZone: 'UTC' }, 'only goes with "cron"'],
])('the schedule %j is refused, and changes nothing', async (wrong, message) => {
  const host = await startHost();
  await host.queue.schedule(NIGHTLY);
  const before = await scheduleOf(host);

  await expect(host.queue.schedule({ ...NIGHTLY, ...wrong })).rejects.toThrow(message);
  expect(await scheduleOf(host)).toEqual(before);
});

test('schedules are listed by key, and past the row limit that is an error', async () => {
  const host = await startHost();
  for (const key of ['b', 'c', 'a']) await host.queue.schedule({ ...NIGHTLY, key });
  expect(await host.read('schedules { key }')).toEqual({ schedules: [{ key: 'a' }, { key: 'b' }, { key: 'c' }] });

  await host.sql`
    INSERT INTO workqueue.schedules SELECT copy.* FROM workqueue.schedules one, generate_series(1, 4998) n,
    jsonb_populate_record(one, jsonb_build_object('key', n)) copy WHERE one.key = 'a'`;
  expect((await host.request('{ workQueue { schedules { key } } }')).errors).toMatchObject([
    { message: expect.stringContaining('limit of 5000 rows') },
  ]);
});
