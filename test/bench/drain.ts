import { randomBytes } from 'node:crypto';
import { eventually, sleep, times } from '../support/waiting.ts';
import { CONTENDERS } from './contenders.ts';
import { freshDatabase } from './fixtures.ts';
import { startProcess } from './measure.ts';

/** Padding for a payload, which does not compress. */
export const KILOBYTE = randomBytes(750).toString('base64');

/** Runs `use` on a new database with the contender's queue and this many jobs in it. */
export async function withQueue(server, contender, jobs, use, padding = undefined) {
  const database = await freshDatabase(server);
  const queue = await CONTENDERS[contender](database.url);
  const add = async (count) => {
    for (let done = 0; done < count; done += 10_000)
      await queue.enqueueMany(times(Math.min(10_000, count - done), (id) => ({ id, padding })));
  };
  const workers = [];
  async function startWorker(settings) {
    const worker = startProcess('worker.ts', { contender, url: database.url, ...settings });
    workers.push(worker);
    await worker.next();
    return worker;
  }
  try {
    await add(jobs);
    await database.sql`VACUUM ANALYZE`;
    await database.sql`CHECKPOINT`;
    return await use({ ...database, queue, add, startWorker });
  } finally {
    await Promise.all(workers.map(({ stop }) => stop()));
    await queue.close();
    // A peer's pool says that it has closed before its sockets have.
    await sleep(200);
    await database.drop();
  }
}

export function stateOf(worker) {
  worker.send('report');
  return worker.next();
}

/** Starts the workers, and gives the jobs per second until the database shows every completion committed. */
export async function drain({ sql, queue, startWorker }, jobs, settings, processes = 1) {
  const workers = await Promise.all(
    times(processes, () => startWorker({ ...settings, jobs: processes === 1 ? jobs : 0 })),
  );
  const startedAt = performance.now();
  for (const worker of workers) worker.send('start');
  if (processes === 1) await workers[0].next();
  else
    while ((await Promise.all(workers.map(stateOf))).reduce((sum, { handled }) => sum + handled, 0) < jobs)
      await sleep(20);
  // The clock stops when the look that finds nothing begins, so the look itself costs nobody.
  const endedAt = await eventually(async () => {
    await sleep(2);
    const lookedAt = performance.now();
    if ((await sql.unsafe(`${queue.unfinished} LIMIT 1`)).length > 0)
      throw new Error('Completions are still being written.');
    return lookedAt;
  });
  return { rate: (1000 * jobs) / (endedAt - startedAt), workers };
}
