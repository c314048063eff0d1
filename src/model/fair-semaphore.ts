import { LIMITS } from './limits.js';

/** Too much is waiting already, or the wait was too long. Its message names the limit, and is safe to show. */
export class BusyError extends Error {
  override readonly name: string = 'BusyError';
}

export type Release = () => void;

interface Waiter {
  weight: number;
  grant: (release: Release) => void;
  timer: NodeJS.Timeout;
}

/**
 * Shares a capacity among keys, such as workspaces, so that none of them can take all of it.
 * Each key's callers are served in order, and keys take turns.
 */
export class FairSemaphore {
  readonly #perKey: number;
  readonly #held = new Map<string, number>();
  /** In the order in which the keys will be served. */
  readonly #waiting = new Map<string, Waiter[]>();
  #free: number;
  #waiters = 0;

  /** A key that holds nothing may take more than `perKey` at once. */
  constructor({ capacity, perKey }: { capacity: number; perKey: number }) {
    this.#free = capacity;
    this.#perKey = perKey;
  }

  async acquire(key: string, weight: number = 1): Promise<Release> {
    const line = this.#waiting.get(key) ?? [];
    if (line.length === 0 && this.#fits(key, weight)) return this.#take(key, weight);
    if (line.length >= LIMITS.waitingPerWorkspace) {
      throw new BusyError(`This workspace has reached the limit of ${LIMITS.waitingPerWorkspace} waiting requests.`);
    }
    if (this.#waiters >= LIMITS.waitingInAll) {
      throw new BusyError(`The server has reached the limit of ${LIMITS.waitingInAll} waiting requests.`);
    }

    return new Promise((grant, reject) => {
      const giveUp = (): void => {
        // Every waiter has the same time, so the one whose time is up is the first in its line.
        this.#removeFirst(key, line);
        reject(new BusyError(`The request waited for its turn for longer than the limit of ${LIMITS.waitMs} ms.`));
        this.#serve();
      };
      line.push({ weight, grant, timer: setTimeout(giveUp, LIMITS.waitMs) });
      this.#waiting.set(key, line);
      this.#waiters += 1;
    });
  }

  /** Runs the work in its turn, and holds the weight until the work has settled. */
  async run<Result>(key: string, weight: number, work: () => Promise<Result>): Promise<Result> {
    const release = await this.acquire(key, weight);
    try {
      return await work();
    } finally {
      release();
    }
  }

  #fits(key: string, weight: number): boolean {
    const held = this.#held.get(key) ?? 0;
    return weight <= this.#free && (held === 0 || held + weight <= this.#perKey);
  }

  #take(key: string, weight: number): Release {
    this.#hold(key, weight);
    return () => {
      this.#hold(key, -weight);
      this.#serve();
    };
  }

  #hold(key: string, weight: number): void {
    const held = (this.#held.get(key) ?? 0) + weight;
    if (held > 0) this.#held.set(key, held);
    else this.#held.delete(key);
    this.#free -= weight;
  }

  /** Also sends the key to the back of the turns. */
  #removeFirst(key: string, line: Waiter[]): void {
    clearTimeout(line.shift()?.timer);
    this.#waiters -= 1;
    this.#waiting.delete(key);
    if (line.length > 0) this.#waiting.set(key, line);
  }

  #serve(): void {
    // A key that is sent to the back is met again by this same loop.
    for (const [key, line] of this.#waiting) {
      const [first] = line;
      if (this.#free === 0) return;
      if (!first || !this.#fits(key, first.weight)) continue;
      this.#removeFirst(key, line);
      first.grant(this.#take(key, first.weight));
    }
  }
}
