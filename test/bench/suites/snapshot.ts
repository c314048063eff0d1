import { sleep } from '../../support/waiting.ts';
import { drain, withQueue } from '../drain.ts';
import { compare, FEW_ROUNDS } from '../measure.ts';

const SECONDS = 4;
const CONTENDERS = [
  'workqueue',
  'Graphile Worker, defaults',
  'Graphile Worker, local queue and batching',
  'pg-boss, one batch at a time',
];

/** 100,000 jobs pass under an open snapshot. Then the completions of the next few seconds are counted. */
function afterHeldSnapshot(server, contender, slots) {
  // Graphile Worker at its defaults would need many minutes to get there, and leaves the same dead rows either way.
  const warmUp = { slots: 500, contender: contender.replace('defaults', 'local queue and batching') };
  return withQueue(server, contender, 100_000, (run) =>
    run.sql.begin('isolation level repeatable read', async (tx) => {
      await tx`SELECT FROM incidents LIMIT 1`;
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

export async function snapshot(server) {
  for (const slots of [24, 500]) {
    const runs = CONTENDERS.filter((name) => slots === 24 || !name.includes('defaults')).map((name) => [
      name,
      () => afterHeldSnapshot(server, name, slots),
    ]);
    await compare(
      `After 100,000 jobs under an open snapshot, ${slots} slots`,
      'jobs/s',
      Object.fromEntries(runs),
      FEW_ROUNDS,
    );
  }
}
