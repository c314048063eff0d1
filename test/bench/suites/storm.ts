import { createWorkQueue } from '../../../dist/bundle/index.js';
import { sleep, times } from '../../support/waiting.ts';
import { errorOf, freshQueue } from '../fixtures.ts';
import { alternate, FEW_ROUNDS, report } from '../measure.ts';

const JOBS = 20_000;

/** Every job fails with one cause. Meanwhile it looks, every 5 ms, for a backend that waits for another's row. */
async function failAll(server, workers) {
  const filled = await freshQueue(server);
  await filled.add(JOBS, (index) => ({ type: 'task', incidentId: `inc-${index % 10}` }));
  const options = {
    database: filled.url,
    logger: { warn() {}, error() {} },
    types: { task: { backoffMs: () => 3_600_000 } },
  };
  const queues = times(workers, () => createWorkQueue(options));
  let [failed, waiting] = [0, 0];
  const task = () => Promise.reject(errorOf(3 * failed++));
  const startedAt = performance.now();
  await Promise.all(queues.map((queue) => queue.startWorker({ handlers: { task }, concurrency: { task: 24 } })));
  while (failed < JOBS) {
    waiting += (await filled.sql`SELECT FROM pg_locks WHERE NOT granted AND locktype IN ('transactionid', 'tuple')`)
      .length;
    await sleep(5);
  }
  const rate = (1000 * JOBS) / (performance.now() - startedAt);
  await Promise.all(queues.map((queue) => queue.close())).then(filled.drop);
  return { rate, waiting };
}

export async function storm(server) {
  const runs = { 'one worker': () => failAll(server, 1), 'four workers in one process': () => failAll(server, 4) };
  const results = await alternate('A storm of failures', runs, FEW_ROUNDS);
  report('20,000 jobs fail with one cause', 'jobs/s', results, ({ rate }) => rate);
  report('Backends seen waiting for a row', 'in all', results, ({ waiting }) => waiting);
}
