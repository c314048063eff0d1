/** What one index lookup may take before it counts as slow. A usual one takes a tenth of this. */
const MS_PER_LOOKUP = 0.05;
const MS_PER_STATEMENT = 2;
/** The share of its time that a worker may spend on slow searches, and how much it may spend at once. */
const SLOW_SHARE = 0.1;
const BURST_MS = 30;
const LONGEST_REST_MS = 1000;
/** Two slow searches that are further apart than this have nothing to do with each other. */
const REPEAT_WITHIN_MS = 2 * LONGEST_REST_MS;

/**
 * Keeps a worker from repeating a search that has become slow. That happens when an old snapshot keeps the index
 * entries of jobs that have left, or when a bulk action has locked many rows, and each search steps over them all.
 */
export class SearchBudget {
  /** When the slow time that has been spent is paid off, on the monotonic clock. */
  #paidOffAt = 0;
  #slowest = { ms: 0, at: 0 };

  /** How long until such a search may be made again. Zero if it may be made now. */
  get restMs(): number {
    return Math.max(0, this.#paidOffAt - performance.now() - BURST_MS / SLOW_SHARE);
  }

  spend(ms: number, lookups: number): void {
    const slowMs = ms - MS_PER_STATEMENT - lookups * MS_PER_LOOKUP;
    if (slowMs <= 0) return;
    const now = performance.now();
    // One slow search may be a cold cache or a busy machine, so it counts only as far as another has just been as slow.
    const earlierMs = now - this.#slowest.at < REPEAT_WITHIN_MS ? this.#slowest.ms : 0;
    if (slowMs > earlierMs) this.#slowest = { ms: slowMs, at: now };
    const paidOffAt = Math.max(now, this.#paidOffAt) + Math.min(slowMs, earlierMs) / SLOW_SHARE;
    this.#paidOffAt = Math.min(paidOffAt, now + BURST_MS / SLOW_SHARE + LONGEST_REST_MS);
  }
}
