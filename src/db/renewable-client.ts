import type postgres from 'postgres';

/** How long a replaced client may take to say goodbye to the server before its sockets are destroyed. */
const GOODBYE_SECONDS = 2;

/** One connection, for one caller alone. */
export interface Lease {
  connection: postgres.ReservedSql;
  /** Whether the client that it came from is still in use. */
  isCurrent(): boolean;
  release(): void;
}

/** Where a pool gets its connections. */
export interface ConnectionSource {
  lease(): Promise<Lease>;
}

/** The host's own client, which is used as it is. */
export function sourceOf(client: postgres.Sql): ConnectionSource {
  return {
    async lease(): Promise<Lease> {
      const connection = await client.reserve();
      return { connection, isCurrent: () => true, release: () => connection.release() };
    },
  };
}

/**
 * A client that can be replaced by a new one, for when its connections lead nowhere or to the wrong server. Closing them
 * would not do: a connection that has gone silent never finishes closing, and keeps its place in the driver's pool.
 */
export class RenewableClient implements ConnectionSource {
  readonly #open: () => postgres.Sql;
  /** Every client that has not been ended, with its number of leases. */
  readonly #leases = new Map<postgres.Sql, number>();
  readonly #waiting = new Set<ReturnType<postgres.Sql['reserve']>>();
  #current: postgres.Sql;

  constructor(open: () => postgres.Sql) {
    this.#open = open;
    this.#current = open();
    this.#leases.set(this.#current, 0);
  }

  /** Whether callers wait while some connections are not in use, as when those are stuck closing. */
  get isClogged(): boolean {
    const { waiting, connections, leased } = this.#current.stats;
    return waiting > 0 && connections > leased;
  }

  async lease(): Promise<Lease> {
    const client = this.#current;
    const reserving = client.reserve();
    this.#waiting.add(reserving);
    this.#count(client, 1);
    try {
      const connection = await reserving;
      const release = (): void => {
        connection.release();
        this.#count(client, -1);
      };
      return { connection, isCurrent: () => client === this.#current, release };
    } catch (error) {
      this.#count(client, -1);
      if (client === this.#current) throw error;
      return this.lease();
    } finally {
      this.#waiting.delete(reserving);
    }
  }

  #count(client: postgres.Sql, change: number): void {
    const leases = (this.#leases.get(client) ?? 0) + change;
    this.#leases.set(client, leases);
    if (leases > 0 || client === this.#current) return;
    this.#leases.delete(client);
    void client.end({ timeout: GOODBYE_SECONDS });
  }

  /** Calls that have a connection go on with it. Those that wait for one, and all later ones, get a new one. */
  renew(): void {
    const replaced = this.#current;
    this.#current = this.#open();
    this.#leases.set(this.#current, 0);
    for (const reserving of this.#waiting) void reserving.cancel();
    this.#count(replaced, 0);
  }

  async end(timeoutSeconds: number): Promise<void> {
    await Promise.all(Array.from(this.#leases.keys(), (client) => client.end({ timeout: timeoutSeconds })));
  }
}
