import { drain, KILOBYTE, withQueue } from '../drain.ts';
import { compare } from '../measure.ts';

const JOBS = 50_000;
const PG_BOSS = ['pg-boss, one batch at a time', 'pg-boss, two batches at a time'];

const RACES = [
  {
    slots: 24,
    peers: ['Graphile Worker, defaults', 'Graphile Worker, holding 24', 'Graphile Worker, holding 500', ...PG_BOSS],
  },
  { slots: 500, peers: ['Graphile Worker, holding 500', ...PG_BOSS] },
  { slots: 500, peers: ['Graphile Worker, holding 500', ...PG_BOSS], padding: KILOBYTE },
];

/** No-op jobs in one worker process, against every peer. */
export async function throughput(server) {
  for (const { slots, peers, padding } of RACES) {
    const rateOf = (name) => () =>
      withQueue(server, name, JOBS, async (run) => (await drain(run, JOBS, { slots })).rate, padding);
    const runs = ['workqueue', ...peers].map((name) => [name, rateOf(name)]);
    await compare(
      `50,000 no-op jobs, ${slots} slots${padding ? ', 1 kB payloads' : ''}`,
      'jobs/s',
      Object.fromEntries(runs),
    );
  }
}
