import { startSite } from './processes.ts';
import { eventually } from './waiting.ts';

/** Starts the demo and waits until its doomed jobs have died. */
export async function startDemo(args = [], env = {}) {
  const demo = await startSite(['demo', ...args], env);
  await eventually(
    async () =>
      expect(
        (await demo.request('{ workQueue { totals { dead } } }')).data.workQueue.totals.dead,
      ).toBeGreaterThanOrEqual(58),
    60_000,
  );
  return demo;
}
