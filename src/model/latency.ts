export interface Latency {
  p50Seconds: number;
  p95Seconds: number;
}

/** How many jobs waited for a time in one bucket of the histogram. */
export interface WaitBucket {
  bucket: number;
  jobs: number;
}

/** Bucket n starts at 1.15^n seconds, so its middle is within 7.3% of any wait in it. The count trigger fills them. */
export const WAIT_BUCKET_RATIO: number = 1.15;
/** Any shorter wait counts as this long. */
export const SHORTEST_WAIT_SECONDS: number = 0.0001;

export function latencyOf(buckets: readonly WaitBucket[]): Latency | null {
  const sorted = buckets.toSorted((a, b) => a.bucket - b.bucket);
  const total = sorted.reduce((sum, { jobs }) => sum + jobs, 0);
  if (total === 0) return null;

  function percentile(share: number): number {
    let remaining = Math.ceil(total * share);
    const { bucket } = sorted.find(({ jobs }) => {
      remaining -= jobs;
      return remaining <= 0;
    }) as WaitBucket;
    return Number((WAIT_BUCKET_RATIO ** (bucket + 0.5)).toPrecision(3));
  }

  return { p50Seconds: percentile(0.5), p95Seconds: percentile(0.95) };
}
