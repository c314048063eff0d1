import { sleep, times } from '../../support/waiting.ts';
import { drain, stateOf, withQueue } from '../drain.ts';
import { FIRST_SCREEN, WORKSPACE } from '../fixtures.ts';
import { graphqlRequest } from '../load.ts';
import { compare, FEW_ROUNDS, startProcess } from '../measure.ts';

const ours = (server, jobs, use) => withQueue(server, 'workqueue', jobs, use);

/** The share of slot time spent in handlers, from when every slot has had a job until the last job starts. */
export async function busyShare(run) {
  const { workers } = await drain(run, 15_000, { slots: 100, kind: 'sleep' });
  const { spans } = await stateOf(workers[0]);
  const starts = spans.map(([start]) => start).sort((a, b) => a - b);
  const [from, to] = [starts[99], starts.at(-1)];
  return (
    spans.reduce((busy, [start, end]) => busy + Math.max(0, Math.min(end, to) - Math.max(start, from)), 0) / (to - from)
  );
}

async function withReaders(run, readers) {
  const dashboard = startProcess('dashboard.ts', { url: run.url, workspaceId: WORKSPACE });
  const { url, ...request } = graphqlRequest(await dashboard.next(), FIRST_SCREEN());
  const read = async () => (await (await fetch(url, request)).json()).data.workQueue.summaries;
  for (const _ of times(300, Number)) await read();
  let isDone = false;
  const polling = times(readers, async (index) => {
    await sleep((1000 * index) / readers);
    while (!isDone) await Promise.all([read(), sleep(1000)]);
  });
  const { rate } = await drain(run, 100_000, { slots: 24 });
  isDone = true;
  await Promise.all(polling).finally(dashboard.stop);
  return rate;
}

export async function workers(server) {
  await compare('Jobs of 5–50 ms, 100 slots', '% of slot time in handlers', {
    workqueue: () => ours(server, 15_000, busyShare),
  });
  await compare('100,000 no-op jobs, 24 slots', 'jobs/s', {
    'with 20 readers polling each second': () => ours(server, 100_000, (run) => withReaders(run, 20)),
    'without readers': () => ours(server, 100_000, (run) => withReaders(run, 0)),
  });
  for (const slots of [24, 500]) {
    const spread = (processes) => () =>
      ours(server, 100_000, async (run) => (await drain(run, 100_000, { slots }, processes)).rate);
    await compare(
      `100,000 no-op jobs, ${slots} slots in each process`,
      'jobs/s',
      { 'one process': spread(1), 'two processes': spread(2), 'four processes': spread(4) },
      FEW_ROUNDS,
    );
  }
}
