import { once } from 'node:events';
import { RetryLater } from '../../../dist/bundle/index.js';
import { eventually, times } from '../../support/waiting.ts';
import { ordinaryQueue, WORKSPACE } from '../fixtures.ts';
import { reportPair, timed } from '../measure.ts';

const workspaceId = WORKSPACE;
const JOBS = 2000;

/** Runs a worker on new jobs of one type until each has been started, and gives the time that took. */
async function workOff({ queue, add }, type, handler, slots = 24) {
  await add(JOBS, () => ({ type }));
  const all = Promise.withResolvers();
  let started = 0;
  const counting = (job, context) => {
    if (++started === JOBS) all.resolve();
    return handler(job, context);
  };
  const worker = await queue.startWorker({ handlers: { [type]: counting }, concurrency: { [type]: slots } });
  return { worker, ms: await timed(() => all.promise) };
}

const handling = (type, handler) => async (filled) => {
  const { worker, ms } = await workOff(filled, type, handler);
  await worker.stop();
  return [ms, JOBS];
};

const listing = (state) => async (filled) => {
  let jobs = 0;
  const ms = await timed(async () => {
    for await (const _ of filled.queue.listJobs({ workspaceId, state })) jobs += 1;
  });
  return [ms, jobs];
};

/** Each gives its time, and how many jobs or schedules that was for. */
const OPERATIONS = {
  'listJobs, all queued jobs': listing('queued'),
  'listJobs, all dead jobs': listing('dead'),
  recount: async ({ queue }, size) => [await timed(queue.recount), size],
  async runDue({ queue, add }) {
    await add(JOBS, () => ({ type: 'tested' }));
    return [await timed(() => queue.runDue({ handlers: { tested() {} } })), JOBS];
  },
  'a job that does nothing': handling('plain', () => {}),
  'a job that reports progress 100 times': handling('reporting', (_, { progress }) => {
    for (let step = 0; step < 100; step += 1) progress(`step ${step}`);
  }),
  'a job that throws RetryLater': handling('postponing', () => Promise.reject(new RetryLater(3_600_000))),
  async 'abort, until all are cancelled'(filled) {
    const jobIds = [];
    const waiting = ({ jobId }, { signal }) => jobIds.push(jobId) && once(signal, 'abort');
    const { worker } = await workOff(filled, 'aborted', waiting, JOBS);
    return [await timed(() => filled.queue.abort({ workspaceId, jobIds }).then(() => worker.drain())), JOBS];
  },
  async 'a due cron schedule, until its job starts'({ queue, sql }) {
    for (const index of times(JOBS, Number))
      await queue.schedule({ workspaceId, key: `key-${index}`, type: 'nightly', cron: `${index % 60} 2 1 1 *` });
    await sql`UPDATE workqueue.schedules SET next_run_at = now()`;
    let started = 0;
    const ms = await timed(async () => {
      await queue.startWorker({ handlers: { nightly: () => void ++started }, concurrency: { nightly: 24 } });
      await eventually(() => started === JOBS || Promise.reject(new Error('Schedules are still due.')), 60_000);
    });
    return [ms, JOBS];
  },
  deleteWorkspace: async ({ queue }, size) => [await timed(() => queue.deleteWorkspace({ workspaceId })), size],
};

/** The functions whose work grows with their jobs, beside a backlog of two sizes. */
export async function functions(server) {
  const sizes = [10_000, 1_000_000];
  const queues = [await ordinaryQueue(server, sizes[0]), await ordinaryQueue(server, sizes[1])];
  console.log(
    `\nMicroseconds for each job\n  ${''.padEnd(46)}${'10,000 jobs'.padEnd(26)}${'1,000,000 jobs'.padEnd(26)}ratio`,
  );
  for (const [name, operation] of Object.entries(OPERATIONS)) {
    const results = [];
    for (const [index, filled] of queues.entries()) {
      const [ms, jobs] = await operation(filled, sizes[index]);
      results.push([(1000 * ms) / jobs]);
    }
    reportPair(name, results);
  }
  await Promise.all(queues.map(({ drop }) => drop()));
}
