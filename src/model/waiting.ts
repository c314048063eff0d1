/** A longer delay overflows a timer, which then fires at once. */
export const LONGEST_TIMER_MS: number = 2 ** 31 - 1;

/** Waits for the work, but no longer than `ms`. Says whether it settled, and swallows its rejection. */
export function settledWithin(work: unknown, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, Math.min(ms, LONGEST_TIMER_MS), false);
    const settle = (): void => {
      clearTimeout(timer);
      resolve(true);
    };
    Promise.resolve(work).then(settle, settle);
  });
}
