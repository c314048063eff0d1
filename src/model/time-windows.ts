// How far back each figure looks. The reads, the rollup and the sweep all go by these.

/** How long history is kept unless a worker sets more. */
export const LEAST_RETENTION_MS: number = 86_400_000;

export const ACTIVITY_MINUTES: number = 60;
/** Before the current one. */
export const LATENCY_MINUTES: number = 15;
/** How far back "shrinking" looks, and how finely. */
export const TREND_SECONDS: number = 180;
export const TREND_SLICE_SECONDS: number = 5;
