import { ALL_JOBS } from '../support/recount.ts';
import { eventually, sleep, times } from '../support/waiting.ts';

/** The workspace of the jobs that the trials follow, which the audit of attempts leaves out. */
export const TRIAL = 'trial';

const within = (ms, work) => Promise.race([work.then(() => true), sleep(ms, false, { ref: false })]);

/**
 * Faults that come with a check of their own, since the audit could not tell their harm from that of the others.
 * Each gives whether the queue held. `queue` goes through the proxy, as every process of the run does.
 */
export function trials({ sql, queue, proxy, startTrialWorker }) {
  const job = (type, more) => ({ workspaceId: TRIAL, type, ...more });
  const enqueue = async (jobs) => (await eventually(() => queue.enqueueMany(jobs))).map(({ jobId }) => jobId);
  const jobsOf = (ids) =>
    sql.unsafe(`SELECT state, attempts FROM ${ALL_JOBS} WHERE id = ANY($1::bigint[]) ORDER BY id`, [ids]);
  const until = (ids, isSo) =>
    eventually(async () => {
      const rows = await jobsOf(ids);
      if (!rows.every(isSo)) throw new Error('Not yet.');
      return rows;
    }, 60_000);
  const ended = (ids) => until(ids, ({ state }) => state !== 'queued' && state !== 'processing');

  async function withWorker(type, handler, work) {
    const worker = await eventually(() => queue.startWorker({ leaseMs: 3000, handlers: { [type]: handler } }));
    return work().finally(() => worker.stop({ graceMs: 0 }));
  }

  return {
    async silences() {
      proxy.silenceOpenConnections();
      // One of the workers that were running must take it.
      const working = enqueue([job('investigation', { priority: 'CRITICAL' })]).then((ids) =>
        until(ids, ({ attempts }) => attempts > 0),
      );
      return within(15_000, working).finally(proxy.cut);
    },

    'lost replies': () =>
      withWorker(
        'fragile',
        () => {},
        async () => {
          proxy.loseReply('a reply to lose', 'cut');
          const [{ state }] = await ended(
            await enqueue([job('fragile', { maxAttempts: 1, payload: 'a reply to lose' })]),
          );
          return state === 'completed';
        },
      ),

    async 'killing jobs'() {
      const ids = await enqueue(times(5, (index) => job('risky', { maxAttempts: 3, payload: index === 2 })));
      const stop = startTrialWorker();
      const rows = await ended(ids).finally(stop);
      return rows.every(({ state }, index) => state === (index === 2 ? 'dead' : 'completed'));
    },

    async 'long transactions'() {
      const keyed = job('investigation', { uniqueKey: 'held' });
      const { waiting, hasHeld } = await sql.begin(async (tx) => {
        await queue.enqueue(keyed, { tx });
        const waiting = times(20, () => enqueue([keyed]));
        await sleep(1000);
        return { waiting, hasHeld: await within(4000, enqueue([job('investigation')])) };
      });
      await Promise.all(waiting);
      return hasHeld;
    },

    'table locks': () =>
      withWorker(
        'slow',
        (_, { signal }) => sleep(7000, null, { signal }),
        async () => {
          const ids = await enqueue([job('slow', { maxAttempts: 1 })]);
          await until(ids, ({ attempts }) => attempts > 0);
          await sql.begin((tx) => tx`LOCK workqueue.processing_jobs`.then(() => sleep(5500)));
          return (await ended(ids))[0].state === 'completed';
        },
      ),
  };
}
