const WEEK_SECONDS = 7 * 86_400;

/**
 * The wait after a job's nth failure: about 15 seconds at first, and about 21 days over 24 retries.
 * The jitter spreads jobs that failed together, yet is small enough that each wait exceeds the last.
 */
export function defaultBackoffMs(failures: number): number {
  const seconds = Math.min(14 + 1.03 * failures ** 4, WEEK_SECONDS);
  return seconds * 1000 * (0.92 + 0.16 * Math.random());
}
