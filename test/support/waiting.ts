import { setTimeout as sleep } from 'node:timers/promises';
import { afterTest } from './cleanup.ts';

export { sleep };

/** Repeats a check until it stops throwing, and gives its result. */
export async function eventually(check, timeoutMs = 30_000) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (performance.now() > deadline) throw error;
      await sleep(20);
    }
  }
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
export const inMinutes = (minutes) => new Date(Date.now() + minutes * 60_000);

/** A handler that holds each job until the test lets it go, or its signal is aborted. */
export function gate() {
  const started = [];
  return {
    started,
    handler: (job, { signal }) =>
      new Promise((finish, fail) => {
        started.push({ ...job, signal, finish, fail });
        signal.addEventListener('abort', () => fail(signal.reason));
      }),
    /** Waits until this many have started, and gives the last of them. */
    reach: (count) =>
      eventually(() => {
        if (started.length < count) throw new Error(`Only ${started.length} of ${count} jobs started.`);
        return started[count - 1];
      }),
  };
}

/** A handler that takes this long, and counts how many run now, the most that ran at once, and how many are done. */
export function countingHandler(ms) {
  const seen = { now: 0, most: 0, done: 0 };
  async function task() {
    seen.most = Math.max(seen.most, ++seen.now);
    await sleep(ms);
    seen.now -= 1;
    seen.done += 1;
  }
  return { seen, task };
}

/** Catches the next timer of exactly this length. The promise gives a function that makes it fire. */
export function catchTimer(ms) {
  const { setTimeout } = globalThis;
  afterTest(() => Object.assign(globalThis, { setTimeout }));
  return new Promise((resolve) => {
    globalThis.setTimeout = (fire, delay, ...rest) => {
      if (delay !== ms) return setTimeout(fire, delay, ...rest);
      globalThis.setTimeout = setTimeout;
      resolve(() => fire(...rest));
      return setTimeout(() => {}, 0);
    };
  });
}

export const jobsOf = (workspaceId, count, more) => times(count, () => ({ workspaceId, ...more }));

/** How many of these jobs each workspace has. */
export const tally = (jobs) =>
  jobs.reduce((sums, { workspaceId: id }) => Object.assign(sums, { [id]: (sums[id] ?? 0) + 1 }), {});
