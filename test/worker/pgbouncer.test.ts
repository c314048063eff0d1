import { spawn } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterTest } from '../support/cleanup.ts';
import { connect, createDatabase } from '../support/database.ts';
import { pgbouncer, pgbouncerTest } from '../support/needs.ts';
import { HOME, hostOn } from '../support/platform.ts';
import { freePort, unprivileged } from '../support/programs.ts';
import { eventually, times } from '../support/waiting.ts';

async function startPgBouncer(url) {
  const { hostname, port, username, password, pathname } = new URL(url);
  const directory = mkdtempSync(join(tmpdir(), 'workqueue-pgbouncer-'));
  const listenPort = await freePort();
  const login = `user=${username} ${password && `password=${decodeURIComponent(password)}`}`;
  const config = `[databases]
pooled = host=${hostname} port=${port || 5432} dbname=${pathname.slice(1)} ${login}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${listenPort}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
`;
  chmodSync(directory, 0o755);
  writeFileSync(join(directory, 'pgbouncer.ini'), config);
  const child = spawn(pgbouncer, ['pgbouncer.ini'], { ...unprivileged(), cwd: directory, stdio: 'ignore' });
  afterTest(() => {
    child.kill('SIGKILL');
    rmSync(directory, { recursive: true });
  });
  const pooledUrl = `postgres://${username}@127.0.0.1:${listenPort}/pooled`;
  const sql = connect(pooledUrl, { prepare: false });
  await eventually(() => sql`SELECT 1`);
  return { database: pooledUrl, sql };
}

pgbouncerTest('everything works through PgBouncer in transaction mode, and leaves no setting behind', async () => {
  const { url } = await createDatabase({ isMigrated: false });
  const host = hostOn(await startPgBouncer(url), { prepare: false });
  await host.queue.migrate();
  const [dead] = await host.runUntilDead([{ incidentId: 'inc-1' }]);
  const retried = await host.queue.retry({ workspaceId: HOME, jobId: dead, requestedBy: 'user-1', confirm() {} });
  await host.queue.schedule({ workspaceId: HOME, key: 'poll', type: 'task', everyMs: 3_600_000 });
  await Promise.all(times(200, (index) => host.enqueue({ uniqueKey: `key-${index % 150}` })));
  await host.sql.begin((tx) => host.queue.enqueue({ workspaceId: HOME, type: 'task' }, { tx }));
  expect(await host.queue.promote({ workspaceId: HOME, all: true })).toEqual({ changed: 153 });

  await Promise.all(times(2, () => host.startWorker({ handlers: { task() {} }, concurrency: { task: 5 } })));
  await eventually(async () =>
    expect(
      await host.read('summaries { queued processing dead health { status } } failureGroups { jobCount } agents'),
    ).toEqual({
      summaries: [{ queued: 0, processing: 0, dead: 1, health: { status: 'HEALTHY' } }],
      failureGroups: [{ jobCount: 1 }],
      agents: ['default'],
    }),
  );
  expect(await host.getJob(retried.jobId)).toMatchObject({ state: 'completed' });
  expect(host.logs).toEqual([]);
  for (const _ of times(6, Number))
    expect(await host.sql`SHOW enable_seqscan`).toMatchObject([{ enable_seqscan: 'on' }]);
});
