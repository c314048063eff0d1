import { afterTest } from '../support/cleanup.ts';
import { connect } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, startHost } from '../support/platform.ts';
import { startProxy } from '../support/proxy.ts';
import { eventually, times } from '../support/waiting.ts';

const TOTALS = '{ workQueue { totals { queued } } }';
const failure = (code, message) => ({
  data: { workQueue: null },
  errors: [{ message, extensions: { code }, locations: expect.anything(), path: expect.anything() }],
});
const TIMED_OUT = failure('TIMEOUT', 'The database did not answer within the limit of 10000 ms.');
const UNAVAILABLE = failure('DATABASE_UNAVAILABLE', 'The database cannot be read right now. Try again shortly.');

/** Keeps every read of this table waiting until the function that it gives is called. */
async function lockTable(host, table) {
  const connection = await connect(host.url).reserve();
  await connection.unsafe(`BEGIN; LOCK workqueue.${table}`);
  return () => connection`ROLLBACK`;
}

const waitingReads = async ({ sql }) =>
  (await sql`SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`).length;

serverTest('a database that is down has a code of its own, and only the log has the details', async () => {
  const { url } = await startHost();
  const proxy = await startProxy(url);
  proxy.goDown();
  const host = hostOn({ database: proxy.url });

  expect(await host.request(TOTALS)).toEqual(UNAVAILABLE);
  expect(host.logs).toMatchObject([{ error: expect.stringMatching(/CONN/) }]);
  for (const database of [`${url}_missing`, url.replace('//postgres', '//nobody')]) {
    expect(await hostOn({ database }).request(TOTALS)).toEqual(UNAVAILABLE);
  }
  proxy.comeBack();
  await eventually(() => host.read('totals { queued }'));
});

serverTest("a read past its time limit has a code of its own, and never disturbs a query of the host's", async () => {
  const writer = await startHost();
  const proxy = await startProxy(writer.url);
  const [slow, silent] = [hostOn(writer), hostOn({ database: proxy.url })];
  const clients = [1, 2].map((max) => connect(writer.url, { max }));
  const busy = clients.map((database) => hostOn({ database }));
  for (const host of [slow, silent, ...busy]) await host.read('asOf');

  const unlock = await lockTable(writer, 'schedules');
  proxy.goSilent();
  // Every connection of each host is busy for longer than a read may take and a cancel may wait.
  const ownQueries = clients.flatMap((sql) =>
    times(sql.options.max, () => sql`SELECT 1 AS one FROM workqueue.schedules UNION SELECT 1`.execute()),
  );
  const replies = await Promise.all([
    slow.request('{ workQueue { schedules { key } } }'),
    silent.request(TOTALS),
    ...busy.map((host) => host.request(TOTALS)),
  ]);
  await writer.sql`SELECT pg_sleep(5.5)`;
  await unlock();
  proxy.comeBack();

  expect(replies).toEqual([TIMED_OUT, TIMED_OUT, TIMED_OUT, { data: { workQueue: { totals: { queued: 0 } } } }]);
  expect((await Promise.all(ownQueries)).flat()).toEqual(times(3, () => ({ one: 1 })));
});

serverTest("one workspace's slow reads leave connections for other workspaces and for the host", async () => {
  const writer = await startHost();
  const host = hostOn({ database: connect(writer.url, { max: 2 }) });
  await host.read('asOf');
  const unlock = await lockTable(writer, 'schedules');
  afterTest(unlock);
  const stuck = times(20, () => host.read('schedules { key }'));
  await eventually(async () => expect(await waitingReads(writer)).toBe(3));

  await host.enqueue({ workspaceId: 'other' });
  expect(await host.read('totals { queued }', 'other')).toEqual({ totals: { queued: 1 } });
  expect(await waitingReads(writer)).toBe(3);
  await unlock();
  await Promise.all(stuck);
});

serverTest('a workspace runs one search at a time, and searches never take every connection', async () => {
  const host = await startHost();
  await host.read('asOf');
  const unlock = await lockTable(host, 'schedules');
  afterTest(unlock);
  const search = (workspaceId) =>
    host.read('schedules { key } deadJobs(filter: { search: "x" }) { totalCount }', workspaceId);
  const stuck = times(5, () => search(HOME));
  await eventually(async () => expect(await waitingReads(host)).toBe(1));
  expect(await host.read('totals { queued }')).toEqual({ totals: { queued: 0 } });
  expect(await waitingReads(host)).toBe(1);

  stuck.push(...times(8, (index) => search(`tenant-${index}`)));
  await eventually(async () => expect(await waitingReads(host)).toBe(3));
  expect(await host.read('totals { queued }', 'other')).toEqual({ totals: { queued: 0 } });
  await unlock();
  await Promise.all(stuck);
});
