import { freshQueue, TYPES } from '../fixtures.ts';
import { compare, timed } from '../measure.ts';

/** The reads over all workspaces. A tenth of the workspaces has jobs that await a retry. */
export async function workspaces(server) {
  for (const types of [1, 3]) {
    const filled = await freshQueue(server);
    const job = (index) => ({
      workspaceId: `tenant-${index % 10_000}`,
      type: TYPES[Math.floor(index / 10_000) % types],
    });
    await filled.addFailed(3000, (index) => ({ ...job(index % 1000), maxAttempts: 5 }));
    await filled.add(120_000, job);
    await filled.swept();
    await filled.sql`VACUUM ANALYZE`;
    const runs = {
      'stats()': () => timed(filled.queue.stats),
      workQueues: () => timed(() => filled.read('{ workQueues { workspaceId } }')),
      'the same with totals and verdicts': () =>
        timed(() => filled.read('{ workQueues { totals { queued } summaries { health { status } } } }')),
    };
    await compare(`10,000 workspaces with due jobs of ${types} ${types === 1 ? 'type' : 'types'} each`, 'ms', runs, 11);
    await filled.drop();
  }
}
