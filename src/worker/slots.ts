import type { FreeSlots } from '../model/claim-plan.js';
import type { WorkerSettings } from './options.js';

export const NO_SLOTS: FreeSlots = { byType: new Map(), total: 0 };

/** How many jobs a worker may run, and is running, by type and in all. */
export class Slots {
  readonly types: string[];
  readonly concurrency: number[];
  readonly capacity: number;
  readonly #freeByType: Map<string, number>;
  #free: number;

  constructor({ handlers, concurrency, capacity = Infinity }: WorkerSettings) {
    this.types = [...handlers.keys()].sort();
    this.#freeByType = new Map(this.types.map((type) => [type, concurrency.get(type) ?? 1]));
    this.concurrency = [...this.#freeByType.values()];
    this.capacity = Math.min(
      capacity,
      this.concurrency.reduce((sum, slots) => sum + slots),
    );
    this.#free = this.capacity;
  }

  take(type: string): void {
    this.#add(type, -1);
  }

  release(type: string): void {
    this.#add(type, 1);
  }

  #add(type: string, slots: number): void {
    this.#freeByType.set(type, (this.#freeByType.get(type) as number) + slots);
    this.#free += slots;
  }

  hasFreeSlotFor(type: string): boolean {
    return this.#free > 0 && Boolean(this.#freeByType.get(type));
  }

  free(): FreeSlots {
    const byType = [...this.#freeByType].filter(([type]) => this.hasFreeSlotFor(type));
    return { byType: new Map(byType), total: this.#free };
  }
}
