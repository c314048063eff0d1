import { eventually, sleep } from '../support/waiting.ts';
import { library, note, queue, TYPES } from './member.ts';
import { fateOf } from './random.ts';

/** It ignores its signal, as the worst handler would. */
async function handler({ jobId, attempts }) {
  note('started', `${jobId}:${attempts}`);
  const { fails, postpones, ms } = fateOf(jobId, attempts);
  if (ms > 1000 && fails && attempts === 1) process.send(jobId);
  await sleep(ms);
  if (postpones) throw new library.RetryLater(50);
  if (fails) throw new Error(`attempt ${attempts}`);
}

await eventually(() =>
  queue.startWorker({
    leaseMs: 1500,
    handlers: Object.fromEntries(TYPES.map((type) => [type, handler])),
    concurrency: Object.fromEntries(TYPES.map((type) => [type, 25])),
  }),
);

setInterval(() => {
  globalThis.gc();
  note('heap', process.pid, process.memoryUsage().heapUsed);
}, 1000);
