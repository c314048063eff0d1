import { sleep } from '../../support/waiting.ts';
import { drain, withQueue } from '../drain.ts';
import { freshQueue } from '../fixtures.ts';
import { alternate, compare, FEW_ROUNDS, reportPair, timed } from '../measure.ts';

const SECONDS = 3;
const PEERS = ['Graphile Worker, defaults', 'Graphile Worker, holding 500', 'pg-boss, one batch at a time'];

/** Runs the work while another connection holds a snapshot open, or without one. */
function under(isHeld, sql, work) {
  if (!isHeld) return work();
  return sql.begin('isolation level repeatable read', async (tx) => {
    await tx`SELECT FROM incidents LIMIT 1`;
    return work();
  });
}

/** 100,000 jobs pass. Then the completions of the next few seconds are counted. */
function rateAfterJobs(server, contender, slots, isHeld) {
  // Graphile Worker at its defaults would need many minutes to get there, and leaves the same dead rows either way.
  const warmUp = { slots: 500, contender: contender.replace('defaults', 'holding 500') };
  return withQueue(server, contender, 100_000, (run) =>
    under(isHeld, run.sql, async () => {
      await (await drain(run, 100_000, warmUp)).workers[0].stop();
      await run.add(150_000);
      const worker = await run.startWorker({ slots });
      worker.send('start');
      await sleep(SECONDS * 1000);
      const [{ count }] = await run.sql.unsafe(`SELECT count(*)::int FROM (${run.queue.unfinished}) unfinished`);
      return (150_000 - count) / SECONDS;
    }),
  );
}

const READS = {
  summaries: '{ workQueue { summaries { type queued processing dead oldestWaitingSeconds } } }',
  health: '{ workQueue { summaries { health { status reason } } } }',
  queuedJobs: '{ workQueue { queuedJobs { nodes { jobId } } } }',
  deadJobs: '{ workQueue { deadJobs { nodes { jobId } } } }',
};

/** Completes 200,000 jobs, and leaves 1,000 more waiting. */
async function passJobs({ queue, add, rolledUp }) {
  await add(201_000, () => ({ type: 'task' }));
  const passed = Promise.withResolvers();
  let done = 0;
  const task = () => ++done === 200_000 && passed.resolve(worker.stop());
  const worker = await queue.startWorker({ handlers: { task }, concurrency: { task: 100 } });
  await passed.promise;
  await rolledUp();
}

async function reads(server) {
  const [free, held] = [await freshQueue(server), await freshQueue(server)];
  await passJobs(free);
  await under(true, held.sql, async () => {
    await passJobs(held);
    console.log(
      `\nReads after 200,000 jobs (ms)\n  ${''.padEnd(46)}${'No snapshot'.padEnd(26)}${'An open snapshot'.padEnd(26)}ratio`,
    );
    for (const [name, query] of Object.entries(READS)) {
      const runs = [free, held].map(
        ({ read }) =>
          () =>
            timed(() => read(query)),
      );
      await alternate(name, runs, 10);
      reportPair(name, Object.values(await alternate(name, runs, 25)));
    }
  });
  await Promise.all([free.drop(), held.drop()]);
}

export async function snapshot(server) {
  await reads(server);
  for (const slots of [24, 500]) {
    const peers = PEERS.filter((name) => slots === 24 || !name.includes('defaults'));
    const runs = {
      workqueue: () => rateAfterJobs(server, 'workqueue', slots, true),
      'workqueue, with no snapshot open': () => rateAfterJobs(server, 'workqueue', slots, false),
      ...Object.fromEntries(peers.map((name) => [name, () => rateAfterJobs(server, name, slots, true)])),
    };
    await compare(`After 100,000 jobs under an open snapshot, ${slots} slots`, 'jobs/s', runs, FEW_ROUNDS);
  }
}
