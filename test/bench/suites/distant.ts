import { OverviewDocument } from '../../../src/page/data/operations.generated.ts';
import { drain, withQueue } from '../drain.ts';
import { FIRST_SCREEN, ordinaryQueue } from '../fixtures.ts';
import { alternate, compare, median, report, startProcess, timed } from '../measure.ts';
import { singles, startDelays } from './enqueue.ts';

const JOBS = 20_000;

/** The database is a millisecond away, so round trips count for more than work. */
export async function distant(near) {
  const proxy = startProcess('delaying-proxy.ts', { port: Number(new URL(near.url).port) });
  const server = { ...near, url: Object.assign(new URL(near.url), { port: await proxy.next() }).href };
  const each = (peers, jobs, use) =>
    Object.fromEntries(['workqueue', ...peers].map((name) => [name, () => withQueue(server, name, jobs, use)]));

  for (const slots of [24, 500]) {
    const peers = [`Graphile Worker, holding ${slots}`, 'pg-boss, two batches at a time'];
    await compare(
      `1 ms away: no-op jobs, ${slots} slots`,
      'jobs/s',
      each(peers, JOBS, async (run) => (await drain(run, JOBS, { slots })).rate),
    );
  }
  const graphile = ['Graphile Worker, defaults'];
  await compare(
    '1 ms away: enqueue to start, median',
    'ms',
    each(graphile, 0, (run) => startDelays(run).then(median)),
  );
  await compare(
    '1 ms away: single enqueues, one caller',
    'jobs/s',
    each([...graphile, 'pg-boss, two batches at a time'], 0, (run) => singles(run, 1, 1000)),
  );

  const { read, drop } = await ordinaryQueue(server, 10_000);
  const reads = {
    'the first screen': () => timed(() => read(FIRST_SCREEN())),
    "the page's own query": () => timed(() => read(String(OverviewDocument))),
  };
  report('1 ms away: one read', 'ms', await alternate('Reads', reads, 100));
  await drop();
  await proxy.stop();
}
