import type { Room } from '../queue/claim.js';
import type { WorkerSettings } from './options.js';

/** How many jobs a worker may run, and is running, by type and in all. */
export class Slots {
  readonly types: string[];
  readonly concurrency: number[];
  readonly capacity: number;
  readonly #roomByType: Map<string, number>;
  #free: number;

  constructor({ handlers, concurrency, capacity = Infinity }: WorkerSettings) {
    this.types = [...handlers.keys()].sort();
    this.#roomByType = new Map(this.types.map((type) => [type, concurrency.get(type) ?? 1]));
    this.concurrency = [...this.#roomByType.values()];
    this.capacity = Math.min(
      capacity,
      this.concurrency.reduce((sum, slots) => sum + slots),
    );
    this.#free = this.capacity;
  }

  get isEmpty(): boolean {
    return this.#free === this.capacity;
  }

  take(type: string): void {
    this.#add(type, -1);
  }

  release(type: string): void {
    this.#add(type, 1);
  }

  #add(type: string, slots: number): void {
    this.#roomByType.set(type, (this.#roomByType.get(type) as number) + slots);
    this.#free += slots;
  }

  hasRoomFor(type: string): boolean {
    return this.#free > 0 && Boolean(this.#roomByType.get(type));
  }

  room(): Room {
    const types = this.types.filter((type) => this.hasRoomFor(type));
    const rooms = types.map((type) => Math.min(this.#roomByType.get(type) as number, this.#free));
    return { types, rooms, free: this.#free };
  }
}
