import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, startHost } from '../support/platform.ts';
import { eventually, gate, inMinutes, jobsOf, sleep, times } from '../support/waiting.ts';

/** The tables in which any row has this text, whatever its columns. */
async function tablesWith(sql, text) {
  const tables = (await sql`SELECT tablename FROM pg_tables WHERE schemaname = 'workqueue' ORDER BY 1`.values()).flat();
  const found = [];
  for (const table of tables) {
    if ((await sql`SELECT FROM workqueue.${sql(table)} each WHERE each::text LIKE ${`%${text}%`} LIMIT 1`).length > 0)
      found.push(table);
  }
  return found;
}

test('deleteWorkspace leaves nothing of a workspace in any table, aborts what runs, and leaves the others as they were', async () => {
  const host = await startHost();
  const held = gate();
  for (const workspaceId of ['leaving', HOME]) {
    const job = { workspaceId, incidentId: 'inc-1' };
    await host.runUntilDead([job]);
    await host.failOnce([{ ...job, type: `flaky-${workspaceId.length}` }]);
    await host.enqueueMany([
      { ...job, type: 'busy' },
      { ...job, agent: 'away', uniqueKey: 'key', runAt: inMinutes(90) },
    ]);
    await host.queue.cancel({ workspaceId, jobIds: [await host.enqueue(job)] });
    await host.queue.schedule({ workspaceId, key: 'poll', type: 'poll', everyMs: 3_600_000 });
    await host.queue.pause({ workspaceId, type: 'poll' });
    await host.startWorker({ workspaceId, handlers: { busy: held.handler } });
  }
  await held.reach(2);
  await eventually(async () =>
    expect(await tablesWith(host.sql, 'leaving')).toEqual(
      expect.arrayContaining(['wait_counts', 'affected_incidents', 'attempts']),
    ),
  );
  const fields =
    'summaries { type queued processing dead } failureGroups { jobCount } pauses { type } schedules { key } workers { types }';
  const before = await host.read(fields);

  expect(await host.queue.deleteWorkspace({ workspaceId: 'leaving' })).toEqual({ changed: 6 });
  expect(await tablesWith(host.sql, 'leaving')).toEqual([]);
  expect(held.started.filter(({ signal }) => signal.aborted)).toMatchObject([{ workspaceId: 'leaving' }]);
  expect(await host.read(fields)).toEqual(before);
  expect(await host.sql`TABLE workqueue.dead_job_outbox`).toHaveLength(1);
  expect(await host.queue.deleteWorkspace({ workspaceId: 'leaving' })).toEqual({ changed: 0 });
  await expect(host.queue.deleteWorkspace({})).rejects.toThrow('deleteWorkspace: "workspaceId" is required.');
});

serverTest('it does so beside busy workers and bulk actions, and the name can be used again', async () => {
  const options = { types: { task: { backoffMs: () => 0, maxAttempts: 3 } } };
  const host = await startHost(options);
  await host.enqueueMany(
    times(12_000, (index) => ({
      workspaceId: index % 6 ? 'leaving' : HOME,
      payload: index,
      uniqueKey: `key-${index}`,
    })),
  );
  let done = 0;
  const task = ({ payload }) =>
    ++done && sleep(2).then(() => payload % 5 === 0 && Promise.reject(new Error('It failed')));
  for (const each of times(2, () => hostOn(host, options)))
    await each.startWorker({ handlers: { task }, concurrency: { task: 20 } });
  await eventually(() => expect(done).toBeGreaterThan(300));

  const [deleted] = await Promise.all([
    host.queue.deleteWorkspace({ workspaceId: 'leaving' }),
    host.queue.demote({ workspaceId: 'leaving', all: true }),
  ]);
  expect(deleted).toEqual({ changed: 10_000 });
  await eventually(async () =>
    expect((await host.read('totals { queued processing }')).totals).toEqual({ queued: 0, processing: 0 }),
  );
  expect(await tablesWith(host.sql, 'leaving')).toEqual([]);
  expect(await host.read('finishedJobs { totalCount } totals { dead }')).toEqual({
    finishedJobs: { totalCount: 1600 },
    totals: { dead: 400 },
  });
  await host.until((await host.enqueueMany(jobsOf('leaving', 1, { payload: 1 })))[0], 'completed', 'leaving');
});
