import { stateOf, withQueue } from '../drain.ts';
import { compare, FEW_ROUNDS } from '../measure.ts';

async function peakMegabytes({ startWorker }) {
  const worker = await startWorker({ slots: 24, jobs: 9000, kind: 'noop' });
  worker.send('start');
  await worker.next();
  return (await stateOf(worker)).peakBytes / 1e6;
}

export async function memory(server) {
  const queued =
    (jobs, contender = 'workqueue') =>
    () =>
      withQueue(server, contender, jobs, peakMegabytes);
  await compare(
    "A worker's peak memory over its first 9,000 jobs",
    'MB',
    {
      '1,000,000 queued': queued(1_000_000),
      '10,000 queued': queued(10_000),
      'Graphile Worker, defaults': queued(10_000, 'Graphile Worker, defaults'),
      'Graphile Worker, holding 500': queued(10_000, 'Graphile Worker, holding 500'),
    },
    FEW_ROUNDS,
  );
}
