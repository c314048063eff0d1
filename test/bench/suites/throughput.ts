import { CONTENDERS } from '../contenders.ts';
import { drain, withQueue } from '../drain.ts';
import { compare } from '../measure.ts';

/** No-op jobs in one worker process, against every peer. */
export async function throughput(server) {
  for (const slots of [24, 500]) {
    const runs = Object.keys(CONTENDERS)
      .filter((name) => name !== 'the last release' && (slots === 24 || !name.includes('defaults')))
      .map((name) => [
        name,
        () => withQueue(server, name, 50_000, async (run) => (await drain(run, 50_000, { slots })).rate),
      ]);
    await compare(`50,000 no-op jobs, ${slots} slots`, 'jobs/s', Object.fromEntries(runs));
  }
}
