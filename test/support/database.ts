import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import postgres from 'postgres';
import { createWorkQueue } from 'workqueue';
import { afterFile, afterTest } from './cleanup.ts';
import { withDatabase } from './cluster.ts';
import { hasServer } from './needs.ts';

const QUIET = { onnotice: () => {} };
let shared;

export function connect(url, options) {
  const sql = postgres(url, { ...QUIET, ...options });
  afterTest(() => sql.end({ timeout: 0 }));
  return sql;
}

/** One client for the file: to the server, or else to a PGlite of its own. */
async function connectShared() {
  let url = process.env.WORKQUEUE_TEST_SERVER;
  if (!hasServer) {
    const child = fork(fileURLToPath(new URL('./pglite-process.ts', import.meta.url)));
    afterFile(() => child.kill('SIGKILL') && once(child, 'exit'));
    [url] = await once(child, 'message');
  }
  const sql = postgres(url, QUIET);
  afterFile(() => sql.end({ timeout: 0 }));
  return sql;
}

export async function administrator() {
  shared ??= connectShared();
  return shared;
}

/** A database for one test. `database` is what to give `createWorkQueue`, and `url` is absent on PGlite. */
export async function createDatabase({ isMigrated = true } = {}) {
  const admin = await administrator();
  if (!hasServer) {
    await admin.unsafe('DROP SCHEMA IF EXISTS workqueue, public CASCADE; CREATE SCHEMA public');
    if (isMigrated) await createWorkQueue({ database: admin }).migrate();
    return { database: admin, sql: admin };
  }
  const name = `workqueue_test_${randomUUID().slice(0, 8)}`;
  await admin`CREATE DATABASE ${admin(name)} TEMPLATE ${admin(isMigrated ? process.env.WORKQUEUE_TEST_TEMPLATE : 'template0')}`;
  afterTest(() => admin`DROP DATABASE ${admin(name)} WITH (FORCE)`);
  const url = withDatabase(process.env.WORKQUEUE_TEST_SERVER, name);
  return { database: url, url, sql: connect(url) };
}
