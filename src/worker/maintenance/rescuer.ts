import { type ExpiredClaim, findExpired, RESCUED_AT_ONCE, rescue, type Spared } from '../../write/rescue.js';
import type { WriteContext } from '../../write/write-context.js';

const EVERY_MS = 1000;
/** A look that takes longer may have waited for the same thing as the heartbeats. */
const SLOW_MS = 500;
/** How long living workers get to renew their leases once the database answers again. */
const RECOVERY_MS = 3000;

const keyOf = ({ jobId, token }: ExpiredClaim): string => `${jobId} ${token}`;

/** Rescues the jobs of workers that have stopped answering, and not of those that the database has kept from it. */
export class Rescuer {
  readonly #context: WriteContext;
  readonly #heldHere: () => Spared;
  #hasFailed = false;
  #foundBefore = new Set<string>();

  constructor(context: WriteContext, heldHere: () => Spared) {
    this.#context = context;
    this.#heldHere = heldHere;
  }

  /** Gives the time until the next look. */
  async tick(): Promise<number> {
    const startedAt = performance.now();
    const expired = await findExpired(this.#context, this.#heldHere()).catch((error) => {
      this.#hasFailed = true;
      this.#foundBefore.clear();
      throw error;
    });
    // After an outage or a lock every lease has lapsed, so a claim must be found expired twice.
    const isInDoubt = this.#hasFailed || performance.now() - startedAt > SLOW_MS;
    const certain = isInDoubt ? expired.filter((claim) => this.#foundBefore.has(keyOf(claim))) : expired;
    this.#hasFailed = false;
    this.#foundBefore = new Set(expired.map(keyOf));

    const rescued = await rescue(this.#context, certain);
    if (isInDoubt) return RECOVERY_MS;
    return rescued === RESCUED_AT_ONCE ? 0 : EVERY_MS;
  }
}
