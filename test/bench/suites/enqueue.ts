import { sleep, times } from '../../support/waiting.ts';
import { stateOf, withQueue } from '../drain.ts';
import { alternate, compare, percentile, report, timed } from '../measure.ts';

const PEERS = ['workqueue', 'Graphile Worker, defaults', 'pg-boss, one batch at a time'];

/** From just before the enqueue in this process to the handler's first line in another. */
export async function startDelays({ queue, startWorker }) {
  const worker = await startWorker({ slots: 1, kind: 'delay' });
  worker.send('start');
  await sleep(500);
  for (const _ of times(600, Number)) {
    await Promise.all([worker.next(), queue.enqueue({ sentAt: String(process.hrtime.bigint()) })]);
    await sleep(2 + Math.random() * 12);
  }
  return (await stateOf(worker)).delays.slice(100);
}

export async function singles({ queue }, callers, jobs) {
  const call = async (count) => {
    for (let id = 0; id < count; id += 1) await queue.enqueue({ id });
  };
  await Promise.all(times(callers, () => call(500 / callers)));
  return (1000 * jobs) / (await timed(() => Promise.all(times(callers, () => call(jobs / callers)))));
}

/** Ten callers enqueue one job at a time, while a worker in another process takes them. */
async function oneAtATime(run) {
  const worker = await run.startWorker({ slots: 24, jobs: 6500 });
  worker.send('start');
  return 6.5e6 / (await timed(() => Promise.all([worker.next(), singles(run, 10, 6000)])));
}

export async function bulk({ queue }, size) {
  const payloads = times(size, (id) => ({ id }));
  await queue.enqueueMany(payloads.slice(0, 1000));
  const work = async () => {
    for (let done = 0; done < 100_000; done += size) await queue.enqueueMany(payloads);
  };
  return 1e8 / (await timed(work));
}

export async function enqueue(server) {
  const each = (peers, use) => Object.fromEntries(peers.map((name) => [name, () => withQueue(server, name, 0, use)]));
  const delays = await alternate('Enqueue to start', each(PEERS.slice(0, 2), startDelays));
  report('Enqueue to start on an idle worker, median', 'ms', delays, (run) => percentile(run, 0.5));
  report('Enqueue to start on an idle worker, p99', 'ms', delays, (run) => percentile(run, 0.99));

  await compare(
    'Single enqueues, one caller',
    'jobs/s',
    each(PEERS, (run) => singles(run, 1, 3000)),
  );
  await compare(
    'Single enqueues, ten callers',
    'jobs/s',
    each(PEERS, (run) => singles(run, 10, 6000)),
  );
  await compare('Jobs that arrive one at a time, enqueued and started', 'jobs/s', each(PEERS, oneAtATime));
  await compare(
    '100,000 jobs in batches of 1,000',
    'jobs/s',
    each(PEERS, (run) => bulk(run, 1000)),
  );
  await compare(
    '100,000 jobs in one batch',
    'jobs/s',
    each(PEERS, (run) => bulk(run, 100_000)),
  );
}
