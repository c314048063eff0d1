import { once } from 'node:events';
import { createWorkQueue } from '../../../dist/bundle/index.js';
import { gate, inMinutes, sleep, times } from '../../support/waiting.ts';
import { freshQueue, WORKSPACE } from '../fixtures.ts';
import { compare, FEW_ROUNDS, report, timed } from '../measure.ts';

const JOBS = 30_000;
const SLOTS = 24;
const task = (more) => ({ type: 'task', ...more });
const spreadOver = (workspaces, more) => (index) => task({ workspaceId: `tenant-${index % workspaces}`, ...more });
const alone = ({ add }) => add(JOBS, () => task());
const ahead = ({ add }, type = 'task') => add(100_000, () => ({ workspaceId: 'flood', type, priority: 'HIGH' }));

/** Each fills a queue, and may give the options of its types. */
const SITUATIONS = {
  'one workspace': alone,
  '1,000 workspaces': ({ add }) => add(JOBS, spreadOver(1000)),
  '10,000 workspaces': ({ add }) => add(JOBS, spreadOver(10_000)),
  '10,000 others with work for later': (filled) =>
    filled.add(JOBS, spreadOver(10_000, { runAt: inMinutes(600) })).then(() => alone(filled)),
  '100,000 paused jobs ahead': async (filled) => {
    await filled.queue.pause({ workspaceId: 'flood' });
    await ahead(filled).then(() => alone(filled));
  },
  '100,000 ahead of a type at its limit': async (filled) => {
    await ahead(filled, 'slow').then(() => alone(filled));
    return { slow: { maxRunningPerWorkspace: 1 } };
  },
  '1,000 paused workspaces with due work': async (filled) => {
    for (const index of times(1000, Number)) await filled.queue.pause({ workspaceId: `tenant-${index}` });
    await filled.add(1000, spreadOver(1000)).then(() => alone(filled));
  },
  'the type itself limited': (filled) => alone(filled).then(() => ({ task: { maxRunning: SLOTS } })),
};

async function rate(server, fill) {
  const filled = await freshQueue(server);
  const types = await fill(filled);
  await filled.sql`VACUUM ANALYZE`;
  const queue = createWorkQueue({ database: filled.url, types });
  const finished = Promise.withResolvers();
  let done = 0;
  const handlers = {
    task: () => ++done === JOBS && finished.resolve(),
    slow: (_, { signal }) => once(signal, 'abort'),
  };
  const worker = await queue.startWorker({ handlers, concurrency: { task: SLOTS, slow: 2 } });
  const startedAt = performance.now();
  await finished.promise;
  const ms = performance.now() - startedAt;
  await worker.stop({ graceMs: 0 });
  await queue.close().then(filled.drop);
  return (1000 * JOBS) / ms;
}

/** Beside a million due jobs of one workspace, how many slots free up before another workspace's job starts. */
async function quietWorkspace(server) {
  const filled = await freshQueue(server);
  await filled.add(1_000_000, () => task());
  const held = gate();
  const worker = await filled.queue.startWorker({ handlers: { task: held.handler }, concurrency: { task: SLOTS } });
  await held.reach(SLOTS);
  let freed = 0;
  async function slotsUntilStart() {
    const { jobId } = await filled.queue.enqueue(task({ workspaceId: `quiet-${freed}` }));
    for (let slots = 1; ; slots += 1) {
      held.started[freed++].finish();
      if ((await held.reach(SLOTS + freed)).jobId === jobId) return slots;
    }
  }
  await compare(
    'Beside 1,000,000 due jobs',
    'free slots',
    { "until a quiet workspace's job starts": slotsUntilStart },
    21,
  );
  await worker.stop({ graceMs: 0 });
  await filled.drop();
}

/** A million NORMAL jobs fall due at once on a running worker, and a CRITICAL one 200 ms later. */
async function criticalAfterFlood(server) {
  const filled = await freshQueue(server);
  const floodAt = new Date(Date.now() + 45_000);
  await filled.add(1_000_000, () => task({ runAt: floodAt }));
  if (Date.now() > floodAt) throw new Error('The flood fell due before all of it was enqueued.');
  const runAt = new Date(floodAt.getTime() + 200);
  await filled.queue.enqueue(task({ workspaceId: WORKSPACE, priority: 'CRITICAL', runAt }));
  const delay = Promise.withResolvers();
  const handlers = {
    task: ({ priority }) => (priority === 'CRITICAL' ? delay.resolve(Date.now() - runAt) : sleep(20)),
  };
  await filled.queue.startWorker({ handlers, concurrency: { task: SLOTS } });
  return delay.promise.finally(filled.drop);
}

/** The longest that another workspace's CRITICAL jobs wait, one after another, while a million jobs are cancelled. */
async function besideBulkAction(server) {
  const filled = await freshQueue(server);
  await filled.add(1_000_000, () => task());
  let onStart;
  const handlers = { task: ({ priority }) => (priority === 'CRITICAL' ? onStart() : sleep(200)) };
  await filled.queue.startWorker({ handlers, concurrency: { task: SLOTS } });
  let isCancelling = true;
  const cancelling = filled.queue.cancel({ workspaceId: WORKSPACE, all: true }).finally(() => {
    isCancelling = false;
  });
  const waits = [];
  while (isCancelling) {
    const started = new Promise((resolve) => {
      onStart = resolve;
    });
    waits.push(
      await timed(() => filled.queue.enqueue(task({ workspaceId: 'other', priority: 'CRITICAL' })).then(() => started)),
    );
    await sleep(100);
  }
  await cancelling.then(filled.drop);
  return waits;
}

export async function fairness(server) {
  const runs = Object.entries(SITUATIONS).map(([name, fill]) => [name, () => rate(server, fill)]);
  await compare(`30,000 no-op jobs, ${SLOTS} slots`, 'jobs/s', Object.fromEntries(runs), FEW_ROUNDS);
  await quietWorkspace(server);
  report('While 1,000,000 jobs are cancelled', 'ms', {
    "until another workspace's CRITICAL job starts": await besideBulkAction(server),
  });
  await compare(
    'After 1,000,000 jobs fall due',
    'ms',
    { 'until a CRITICAL job starts': () => criticalAfterFlood(server) },
    1,
  );
}
