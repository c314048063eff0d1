import { drain, withQueue } from '../drain.ts';
import { WORKSPACE } from '../fixtures.ts';
import { compare, FEW_ROUNDS, progress } from '../measure.ts';

const KEPT = 10_000_000;
/** More than the workers can prune during the runs. */
const EXPIRED = 2_000_000;
const AT_ONCE = 500_000;
const JOBS = 50_000;

/** Straight into the tables, since workers would need many minutes. The triggers count them as usual. */
async function addFinished(sql, count, age) {
  for (let done = 0; done < count; done += AT_ONCE) {
    progress(`adding ${done.toLocaleString('en-US')} of ${count.toLocaleString('en-US')} finished jobs`);
    await sql`
      WITH facts AS (
        INSERT INTO workqueue.jobs (enqueued_at, workspace_id, type, payload)
        SELECT now() - ${age}::text::interval + n * interval '1 microsecond', ${WORKSPACE}, 'task', '{}' FROM generate_series(1, ${AT_ONCE}::int) n
        RETURNING *
      )
      INSERT INTO workqueue.finished_jobs (id, enqueued_at, run_at, attempts, failures, rescues, workspace_id, type, agent, rank, max_attempts, finished_at, is_cancelled)
      SELECT id, enqueued_at, enqueued_at, 1, 0, 0, workspace_id, type, '', 20, 25, enqueued_at, false FROM facts`;
  }
}

async function rateOn(run) {
  await run.add(JOBS);
  const { rate, workers } = await drain(run, JOBS, { slots: 24 });
  await workers[0].stop();
  return rate;
}

/** Workers beside a full day of history, whose oldest part they are pruning. */
export function history(server) {
  return withQueue(server, 'workqueue', 0, async (run) => {
    await addFinished(run.sql, EXPIRED, '25 hours');
    await addFinished(run.sql, KEPT, '1 hour');
    await run.sql`VACUUM ANALYZE`;
    await run.sql`CHECKPOINT`;
    const runs = {
      '10,000,000 kept, and pruning under way': () => rateOn(run),
      'no history': () => withQueue(server, 'workqueue', 0, rateOn),
    };
    await compare('50,000 no-op jobs, 24 slots', 'jobs/s', runs, FEW_ROUNDS);
    const [{ left }] =
      await run.sql`SELECT count(*)::int - ${KEPT + FEW_ROUNDS * JOBS} AS left FROM workqueue.finished_jobs`;
    if (left <= 0) throw new Error('Pruning ended before the runs did.');
    console.log(`  ${(EXPIRED - left).toLocaleString('en-US')} jobs were pruned meanwhile.`);
  });
}
