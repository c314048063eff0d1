import { execFileSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createDatabase } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, hostOn, startHost } from '../support/platform.ts';
import { startCommand, startScript } from '../support/processes.ts';
import { findProgram } from '../support/programs.ts';
import { miscounts } from '../support/recount.ts';
import { eventually, gate, inMinutes, times } from '../support/waiting.ts';

const SLOW_RETRY = { types: { flaky: { backoffMs: () => 3_600_000 } } };
const EVERYTHING = `summaries { type queued awaitingRetry dead health { status } } failureGroups { jobCount incidentCount incidents { title } }
  deadJobs { totalCount nodes { failureGroup { jobCount } } } queuedJobs(filter: { agent: "away" }) { totalCount }`;

async function fill(host) {
  host.loadIncidents = (_, ids) => ids.map((id) => ({ id, title: id }));
  await host.runUntilDead([{ incidentId: 'inc-1' }, { incidentId: 'inc-2' }, { error: new Error('Another cause') }]);
  await host.failOnce([{ type: 'flaky', incidentId: 'inc-1' }]);
  await host.enqueueMany([
    { agent: 'away', uniqueKey: 'key' },
    { agent: 'away', runAt: inMinutes(60) },
  ]);
  await eventually(async () => expect(await host.sql`TABLE workqueue.job_count_changes`).toHaveLength(0));
}

const TOTALS = ['job_counts', 'agent_counts', 'due_counts', 'failure_groups', 'affected_incidents'];

test.each([
  ['every total removed', TOTALS.map((table) => `DELETE FROM workqueue.${table}`).join(';')],
  [
    'negative totals',
    'UPDATE workqueue.job_counts SET dead = -4, scheduled = 9; UPDATE workqueue.failure_groups SET jobs = -1, incidents = 7',
  ],
  ['a group without jobs', `INSERT INTO workqueue.failure_groups VALUES ('${HOME}', false, 'stray', 'task', 99, 1)`],
  [
    'a stray change',
    `INSERT INTO workqueue.failure_group_changes VALUES ('${HOME}', false, 'stray', 'task', 'inc-9', 3, now())`,
  ],
  ['a key without a job', `INSERT INTO workqueue.unique_keys VALUES ('${HOME}', 'task', 'stray', 999)`],
])('no read breaks on %s, and recount mends it', async (_, corruption) => {
  const host = await startHost(SLOW_RETRY);
  await fill(host);
  const before = await host.read(EVERYTHING);
  await host.sql.unsafe(corruption);
  await host.read(EVERYTHING);
  expect(await miscounts(host.sql)).not.toEqual([]);

  expect((await host.queue.recount()).corrections).not.toEqual([]);
  expect(await host.read(EVERYTHING)).toEqual(before);
  expect(await host.queue.recount()).toEqual({ corrections: [] });
});

test('recount puts back the starts of lanes that are past their jobs', async () => {
  const host = await startHost();
  const held = gate();
  await host.enqueueMany([{}, {}]);
  await host.startWorker({ handlers: { task: held.handler } });
  await held.reach(1);
  await eventually(async () => expect(await host.sql`TABLE workqueue.job_count_changes`).toHaveLength(0));
  await host.sql`UPDATE workqueue.job_counts SET first_run_at = NULL, first_processing_id = 99`;
  expect(await miscounts(host.sql)).toMatchObject([{ what: 'starts' }]);

  await host.queue.recount();
  expect(await host.read('totals { processing } queuedJobs { nodes { jobId } }')).toEqual({
    totals: { processing: 1 },
    queuedJobs: { nodes: [{ jobId: '2' }] },
  });
});

test('recount moves on the start of a lane that is before its first job', async () => {
  const host = await startHost();
  await host.enqueueMany([{}]);
  await eventually(async () => expect(await host.sql`TABLE workqueue.job_count_changes`).toHaveLength(0));
  await host.sql`UPDATE workqueue.job_counts SET first_run_at = now() - interval '1 day'`;
  expect(await miscounts(host.sql)).toMatchObject([{ what: 'starts' }]);

  await host.queue.recount();
  expect((await host.read('totals { oldestWaitingSeconds }')).totals.oldestWaitingSeconds).toBeLessThan(3600);
});

test('a dead job that is changed by hand keeps the counts right and the reads working', async () => {
  const host = await startHost(SLOW_RETRY);
  await fill(host);
  await host.sql`UPDATE workqueue.dead_jobs SET signature = 'by-hand', incident_id = NULL, type = 'renamed' WHERE id IN (1, 3)`;

  expect((await host.read(EVERYTHING)).failureGroups).toMatchObject([
    { jobCount: 2, incidentCount: 0 },
    { jobCount: 1 },
  ]);
  expect(await host.queue.recount()).toEqual({ corrections: [] });
});

serverTest('recounts beside busy workers mend exactly what was corrupted', async () => {
  const host = await startHost({ types: { task: { backoffMs: () => 20, maxAttempts: 2 } } });
  await fill(host);
  await host.enqueueMany(times(30_000, (index) => ({ incidentId: `inc-${index % 9}`, payload: index })));
  const task = ({ payload }) => (payload % 4 ? undefined : Promise.reject(new Error('It failed')));
  await host.startWorker({ handlers: { task }, concurrency: { task: 10 } });

  for (let by = 1; by <= 8; by += 1) {
    await host.sql`UPDATE workqueue.agent_counts SET queued = queued + ${by}`;
    const results = await Promise.all([host.queue.recount(), hostOn(host).queue.recount()]);
    expect(results.flatMap(({ corrections }) => corrections)).toEqual([
      { workspaceId: HOME, count: 'agent_counts.queued', rows: 1, by: -by },
    ]);
  }
});

serverTest('the command mends the counts of a data-only restore, and says what it changed', async () => {
  const source = await startHost(SLOW_RETRY);
  await fill(source);
  const target = await createDatabase();
  const program = (name) => (findProgram('initdb') ? join(dirname(realpathSync(findProgram('initdb'))), name) : name);
  const dump = execFileSync(program('pg_dump'), [
    '--data-only',
    '--schema=workqueue',
    '--exclude-table=workqueue.migrations',
    source.url,
  ]);
  execFileSync(program('psql'), ['--quiet', '--set=ON_ERROR_STOP=1', target.url], { input: dump });
  const restored = hostOn(target);
  restored.loadIncidents = source.loadIncidents;
  expect(await restored.read(EVERYTHING)).not.toEqual(await source.read(EVERYTHING));

  const run = startCommand(['recount'], { DATABASE_URL: target.url });
  expect(await run.exited).toBe(0);
  expect(run.stdout).toContain(`Workspace "${HOME}": job_counts.dead changed by -3 in 1 row.`);
  expect(await restored.read(EVERYTHING)).toEqual(await source.read(EVERYTHING));
  await startCommand(['recount'], { DATABASE_URL: target.url }).printed('^Every count was right.');
});

serverTest('producers that exit without closing, with no worker, leave no pile of changes or old totals', async () => {
  const host = await startHost();
  await host.sql`INSERT INTO workqueue.activity_counts (workspace_id, type, minute, enqueues) VALUES ('old', 'task', now() - interval '1 day', 1)`;
  // A queue for each write stands in for a process for each. None of them gets to any background work.
  const run = startScript(
    host.url,
    `globalThis.setTimeout = ((real) => (fire, ms, ...rest) => real(fire, ms === 1000 ? 600_000 : ms, ...rest))(setTimeout);
    for (let count = 0; count < 200; count += 1) {
      await createWorkQueue({ database: process.env.DATABASE_URL + '?idle_timeout=0.2' }).enqueue({ workspaceId: '${HOME}', type: 'task' });
    }
    process.exit(0);`,
  );
  expect(await run.exited).toBe(0);

  expect((await host.sql`TABLE workqueue.job_count_changes`).length).toBeLessThan(130);
  expect(await host.sql`SELECT FROM workqueue.activity_counts WHERE workspace_id = 'old'`).toHaveLength(0);
});
