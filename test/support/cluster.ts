import { execFile } from 'node:child_process';
import { chownSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram, freePort, unprivileged } from './programs.ts';

/** Starts a throwaway cluster from the installed PostgreSQL, or a streaming replica of another. `files` go into its data directory. */
export async function startCluster(settings = {}, { replicaOf, files = {} } = {}) {
  const initdb = findProgram('initdb');
  if (!initdb) throw new Error('This needs PostgreSQL 15 or later installed, with initdb on the PATH.');
  const directory = mkdtempSync(join(tmpdir(), 'workqueue-pg-'));
  const user = unprivileged();
  if (user.uid) chownSync(directory, user.uid, user.gid);
  const run = (program, ...args) =>
    promisify(execFile)(join(dirname(realpathSync(initdb)), program), ['-D', 'data', ...args], {
      ...user,
      cwd: directory,
    });

  const port = await freePort();
  const all = { port, listen_addresses: '127.0.0.1', unix_socket_directories: "''", max_connections: 300, ...settings };
  const options = Object.entries(all).map(([name, value]) => `-c ${name}=${value}`);
  const start = () => run('pg_ctl', '-w', '-l', 'log', '-o', options.join(' '), 'start');
  const crash = () => run('pg_ctl', '-w', '-m', 'immediate', 'stop');

  if (replicaOf)
    await run('pg_basebackup', '-d', replicaOf.url, '--write-recovery-conf', '--checkpoint=fast', '--no-sync');
  else await run('initdb', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--locale=C', '--no-sync');
  for (const [name, text] of Object.entries(files)) {
    const path = join(directory, 'data', name);
    writeFileSync(path, text, { mode: 0o600 });
    if (user.uid) chownSync(path, user.uid, user.gid);
  }
  await start();
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    log: join(directory, 'log'),
    start,
    crash,
    promote: () => run('pg_ctl', '-w', 'promote'),
    async remove() {
      await crash().catch(() => {});
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

export function withDatabase(url, database) {
  return Object.assign(new URL(url), { pathname: `/${database}` }).href;
}
