import { runningKey, type Share } from '../model/claim-plan.js';
import type { Growth } from '../write/claim.js';

/** A plan that spreads its slots wider than this does little harm if others make the same one. */
const MOST_GUARDED = 32;
/** Planning again takes two round trips. A worker does so this often at once, and then once in each interval. */
const BURST = 30;
const INTERVAL_MS = 100;

/**
 * Workers that plan at the same moment see the same counts, and would all give their slots to the same workspace. So
 * when a workspace is to get more of a worker's slots than it has just freed, while others wait, the claim makes sure
 * that no other worker has got there first.
 */
export class HerdGuard {
  readonly #freed = new Map<string, number>();
  /** When the conflicts that it has met are paid off, on the monotonic clock. */
  #paidOffAt = 0;

  noteEnded(attempt: { type: string; workspaceId: string }): void {
    const key = runningKey(attempt);
    this.#freed.set(key, (this.#freed.get(key) ?? 0) + 1);
  }

  /** The shares of the next claim that it should check. */
  growthIn(shares: readonly Share[], running: (type: string, workspaceId: string) => number): Growth[] {
    const growing = shares.filter(
      (share) => share.isContested && share.jobs > (this.#freed.get(runningKey(share)) ?? 0),
    );
    this.#freed.clear();
    const isSpent = this.#paidOffAt - performance.now() > BURST * INTERVAL_MS;
    if (isSpent || growing.length > MOST_GUARDED) return [];
    return growing.map(({ type, workspaceId }) => ({ type, workspaceId, running: running(type, workspaceId) }));
  }

  noteConflict(): void {
    this.#paidOffAt = Math.max(this.#paidOffAt, performance.now()) + INTERVAL_MS;
  }
}
