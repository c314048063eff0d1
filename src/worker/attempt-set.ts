import type { Attempt } from './attempt.js';

/** A worker's attempts that have a slot, or an outcome that is not recorded yet. */
export class AttemptSet {
  #all = new Set<Attempt>();
  #newestByJobId = new Map<string, Attempt>();
  #deletions = 0;

  get size(): number {
    return this.#all.size;
  }

  toArray(): Attempt[] {
    return [...this.#all];
  }

  newestOf(jobId: string): Attempt | undefined {
    return this.#newestByJobId.get(jobId);
  }

  add(attempt: Attempt): void {
    this.#all.add(attempt);
    this.#newestByJobId.set(attempt.jobId, attempt);
  }

  delete(attempts: readonly Attempt[]): void {
    for (const attempt of attempts) {
      this.#all.delete(attempt);
      if (this.newestOf(attempt.jobId) === attempt) this.#newestByJobId.delete(attempt.jobId);
    }
    this.#deletions += attempts.length;
    if (this.#deletions > this.size) this.#renew();
  }

  /** V8 keeps what has passed through a long-lived Set or Map until a full collection, which made garbage a worker's largest cost. */
  #renew(): void {
    this.#all = new Set(this.#all);
    this.#newestByJobId = new Map(this.#newestByJobId);
    this.#deletions = 0;
  }
}
