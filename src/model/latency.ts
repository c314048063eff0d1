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
const BUCKET_RATIO = 1.15;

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
    return Number((BUCKET_RATIO ** (bucket + 0.5)).toPrecision(3));
  }

  return { p50Seconds: percentile(0.5), p95Seconds: percentile(0.95) };
}
