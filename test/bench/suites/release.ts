import { buildRelease } from '../../support/release.ts';
import { drain, KILOBYTE, withQueue } from '../drain.ts';
import { FIRST_SCREEN, ordinaryQueue, WORKSPACE } from '../fixtures.ts';
import { graphqlRequest, requestsPerSecond } from '../load.ts';
import { compare, median, startProcess } from '../measure.ts';
import { bulk, singles, startDelays } from './enqueue.ts';
import { busyShare } from './workers.ts';

const JOBS = 50_000;

function both(server, jobs, use, padding) {
  return Object.fromEntries(
    ['workqueue', 'the last release'].map((name) => [name, () => withQueue(server, name, jobs, use, padding)]),
  );
}

async function workers(server) {
  for (const [payloads, padding] of Object.entries({
    'tiny payloads': undefined,
    '1 kB payloads': KILOBYTE,
  })) {
    for (const slots of [24, 500]) {
      const runs = both(server, JOBS, async (run) => (await drain(run, JOBS, { slots })).rate, padding);
      await compare(`50,000 no-op jobs, ${slots} slots, ${payloads}`, 'jobs/s', runs);
    }
  }
  await compare('Jobs of 5–50 ms, 100 slots', '% of slot time in handlers', both(server, 15_000, busyShare));
}

async function enqueues(server) {
  await compare(
    'Single enqueues, one caller',
    'jobs/s',
    both(server, 0, (run) => singles(run, 1, 3000)),
  );
  await compare(
    'Single enqueues, ten callers',
    'jobs/s',
    both(server, 0, (run) => singles(run, 10, 6000)),
  );
  await compare(
    '100,000 jobs in batches of 1,000',
    'jobs/s',
    both(server, 0, (run) => bulk(run, 1000)),
  );
  await compare(
    'Enqueue to start on an idle worker, median',
    'ms',
    both(server, 0, (run) => startDelays(run).then(median)),
  );
}

async function reads(server) {
  const sites = [];
  for (const [name, entry] of Object.entries({ workqueue: undefined, 'the last release': buildRelease() })) {
    const filled = await ordinaryQueue(server, 100_000, 1, entry);
    const dashboard = startProcess('dashboard.ts', { url: filled.url, workspaceId: WORKSPACE, entry });
    sites.push({ name, filled, dashboard, url: await dashboard.next() });
  }
  const runs = sites.map(({ name, url }) => [name, () => requestsPerSecond(graphqlRequest(url, FIRST_SCREEN()))]);
  for (const [, warmUp] of runs) await warmUp();
  await compare('First screen', 'requests/s', Object.fromEntries(runs));
  for (const { filled, dashboard } of sites) await dashboard.stop().then(filled.drop);
}

/** This checkout beside the last release. */
export async function release(server) {
  for (const part of [workers, enqueues, reads]) await part(server);
}
