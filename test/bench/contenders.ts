import { buildRelease } from '../support/release.ts';

// Each queue behind one face, with the settings that its own documentation gives for speed.
// All of them commit synchronously to the same server.

const TYPE = 'task';

async function workqueue(url, entry, unfinished) {
  const { createWorkQueue } = await import(entry);
  const queue = createWorkQueue({ database: url });
  await queue.migrate();
  const job = (payload) => ({ workspaceId: 'bench', type: TYPE, payload });
  return {
    enqueue: (payload) => queue.enqueue(job(payload)),
    enqueueMany: (payloads) => queue.enqueueMany(payloads.map(job)),
    work: (slots, handler) =>
      queue.startWorker({ handlers: { [TYPE]: ({ payload }) => handler(payload) }, concurrency: { [TYPE]: slots } }),
    unfinished,
    close: () => queue.close(),
  };
}

async function graphile(url, tuning = {}) {
  const { Logger, makeWorkerUtils, run } = await import('graphile-worker');
  const common = { connectionString: url, logger: new Logger(() => () => {}) };
  const utils = await makeWorkerUtils(common);
  await utils.migrate();
  return {
    enqueue: (payload) => utils.addJob(TYPE, payload),
    enqueueMany: (payloads) => utils.addJobs(payloads.map((payload) => ({ identifier: TYPE, payload }))),
    work: (slots, handler) =>
      run({
        ...common,
        noHandleSignals: true,
        taskList: { [TYPE]: handler },
        preset: { worker: { concurrentJobs: slots, maxPoolSize: Math.min(slots, 24) + 1, ...tuning } },
      }),
    unfinished: 'SELECT FROM graphile_worker._private_jobs',
    close: () => utils.release(),
  };
}

/** It fetches this many jobs ahead, whatever its slots, and completes them in batches. */
const holding = (size) => ({ localQueue: { size }, completeJobBatchDelay: 0, failJobBatchDelay: 0 });

/** `loops` fetch batches side by side. A slot is a place in a batch. */
async function pgBoss(url, loops = 1) {
  const { PgBoss } = await import('pg-boss');
  const boss = await new PgBoss({ connectionString: url }).start();
  await boss.createQueue(TYPE);
  return {
    enqueue: (payload) => boss.send(TYPE, payload),
    enqueueMany: (payloads) =>
      boss.insert(
        TYPE,
        payloads.map((data) => ({ data })),
      ),
    work: (slots, handler) =>
      boss.work(
        TYPE,
        { batchSize: slots / loops, localConcurrency: loops, burstWhenBatchFull: true, pollingIntervalSeconds: 0.5 },
        async (jobs) => {
          await Promise.all(jobs.map(({ data }) => handler(data)));
        },
      ),
    unfinished: "SELECT FROM pgboss.job WHERE state < 'completed'",
    close: () => boss.stop({ graceful: false }),
  };
}

export const CONTENDERS = {
  workqueue: (url) =>
    workqueue(
      url,
      '../../dist/bundle/queue.js',
      'SELECT FROM workqueue.processing_jobs UNION ALL SELECT FROM workqueue.queued_jobs',
    ),
  'the last release': (url) => workqueue(url, buildRelease(), "SELECT FROM workqueue.jobs WHERE state <= 'processing'"),
  'Graphile Worker, defaults': (url) => graphile(url),
  'Graphile Worker, holding 24': (url) => graphile(url, holding(24)),
  'Graphile Worker, holding 500': (url) => graphile(url, holding(500)),
  'pg-boss, one batch at a time': (url) => pgBoss(url),
  'pg-boss, two batches at a time': (url) => pgBoss(url, 2),
};
