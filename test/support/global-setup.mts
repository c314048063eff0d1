import postgres from 'postgres';
import { createWorkQueue } from 'workqueue';
import { startCluster, withDatabase } from './cluster.ts';
import { findProgram } from './programs.ts';

/** Chooses the server, and makes the migrated template that each test copies. */
export default async function setUp() {
  let url = process.env.TEST_DATABASE_URL;
  if (!url && findProgram('initdb')) {
    globalThis.cluster = await startCluster({ fsync: 'off' });
    url = globalThis.cluster.url;
  }
  if (!url || url === 'pglite') {
    console.log('\nThe tests run on PGlite. Install PostgreSQL or set TEST_DATABASE_URL to run them all.');
    return;
  }
  const template = `workqueue_test_${process.pid}`;
  const admin = postgres(url);
  await admin`CREATE DATABASE ${admin(template)}`;
  console.log(`\nThe tests run on Node ${process.versions.node} and PostgreSQL ${admin.parameters.server_version}.`);
  await admin.end();
  const queue = createWorkQueue({ database: withDatabase(url, template) });
  await queue.migrate();
  await queue.close();
  Object.assign(process.env, { WORKQUEUE_TEST_SERVER: url, WORKQUEUE_TEST_TEMPLATE: template });
}
