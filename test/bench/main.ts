import { cpus, totalmem } from 'node:os';
import { delimiter, dirname } from 'node:path';
import postgres from 'postgres';
import { startCluster } from '../support/cluster.ts';
import { provide } from './provide.ts';

// npm run bench -- [suite …]

const SUITES = [
  'screen',
  'neighbours',
  'release',
  'upgrade',
  'throughput',
  'fairness',
  'enqueue',
  'workers',
  'memory',
  'snapshot',
  'history',
  'distant',
  'scale',
  'functions',
  'causes',
  'storm',
  'workspaces',
  'startup',
];
const chosen = process.argv.length > 2 ? process.argv.slice(2) : SUITES;
if (chosen.some((name) => !SUITES.includes(name))) throw new Error(`The suites are ${SUITES.join(', ')}.`);

process.env.PATH += `${delimiter}${dirname(provide('initdb', 'postgresql'))}`;
const cluster = await startCluster({ shared_buffers: '2GB', max_wal_size: '8GB' });
const sql = postgres(cluster.url, { onnotice() {} });
let failure;
try {
  const [{ server_version: version }] = await sql`SHOW server_version`;
  console.log(
    `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}, PostgreSQL ${version}`,
  );
  const interrupted = new Promise((_, reject) => process.once('SIGINT', reject).once('uncaughtException', reject));
  for (const name of chosen)
    await Promise.race([interrupted, (await import(`./suites/${name}.ts`))[name]({ url: cluster.url, sql })]);
} catch (error) {
  failure = error;
  console.error(error);
}
await cluster.remove();
process.exit(failure ? 1 : 0);
