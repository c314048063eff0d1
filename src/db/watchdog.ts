import { randomInt } from 'node:crypto';
import { sql } from 'drizzle-orm';
import type postgres from 'postgres';
import { settledWithin } from '../model/waiting.js';
import { MARKER_LOCKS } from './locks.js';
import type { RenewableClient } from './renewable-client.js';
import { bind, sqlStateOf, statement } from './statement.js';

const EVERY_MS = 1000;
const OVERDUE_MS = 2000;
const PROBE_MS = 5000;
/** A reply may be on its way when the server first says that it has nothing to do with a call. */
const MISSES_TO_GIVE_UP = 2;

/**
 * Which of the calls the server is working on. A backend that has waited a minute for its client is not. A call that is
 * waiting for one of the queue's tables may have yet to take its marker, so while any is, all of them count.
 */
const FIND_LIVE_CALLS = statement<{ marker: number }>()(
  { markers: 'int[]' },
  ({ markers }) => sql`
    WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()))
    SELECT marker FROM unnest(${markers}) marker
    WHERE marker IN (
      SELECT objid::bigint FROM locks JOIN pg_stat_activity USING (pid)
      WHERE locktype = 'advisory' AND classid = ${MARKER_LOCKS}
        AND (wait_event_type = 'Client' AND state_change < now() - interval '1 minute') IS NOT TRUE
    ) OR EXISTS (
      SELECT FROM locks JOIN pg_class ON pg_class.oid = relation WHERE NOT granted AND relnamespace = to_regnamespace('workqueue')
    )`,
);

/** A round trip or a transaction that is under way. */
export interface WatchedCall {
  /** The number of an advisory lock that its transaction holds, by which another connection can find it. */
  marker: number;
  /** On the monotonic clock. Infinity while it waits for a connection. */
  sentAt: number;
  misses: number;
  giveUp(): void;
}

export function newMarker(): number {
  return randomInt(2 ** 31);
}

/**
 * Tells a connection that has gone silent from a call that takes long, which no time limit could do. When a call is
 * overdue, it asks the server over a new connection whether it is still working on that call.
 */
export class Watchdog {
  readonly #openClient: () => postgres.Sql;
  readonly #clients: RenewableClient[];
  readonly #calls = new Set<WatchedCall>();
  #clogged: RenewableClient[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(openClient: () => postgres.Sql, clients: RenewableClient[]) {
    this.#openClient = openClient;
    this.#clients = clients;
  }

  watch(call: WatchedCall): void {
    this.#calls.add(call);
    this.#timer = this.#timer?.ref() ?? setTimeout(() => this.#check(), EVERY_MS);
  }

  unwatch(call: WatchedCall): void {
    this.#calls.delete(call);
    if (this.#calls.size === 0) this.#timer?.unref();
  }

  async #check(): Promise<void> {
    const clogged = this.#clients.filter((client) => client.isClogged);
    for (const client of clogged) if (this.#clogged.includes(client)) client.renew();
    this.#clogged = clogged;

    const overdue = [...this.#calls].filter(({ sentAt }) => performance.now() - sentAt > OVERDUE_MS);
    const live = overdue.length > 0 ? await this.#findLive(overdue.map(({ marker }) => marker)) : [];
    for (const call of overdue) {
      call.misses = live.includes(call.marker) ? 0 : call.misses + 1;
      if (call.misses >= MISSES_TO_GIVE_UP && this.#calls.has(call)) call.giveUp();
    }
    this.#timer = this.#calls.size > 0 ? setTimeout(() => this.#check(), EVERY_MS) : undefined;
  }

  async #findLive(markers: number[]): Promise<number[]> {
    const client = this.#openClient();
    let live: number[] = [];
    const asking = bind(client, FIND_LIVE_CALLS({ markers }), false).then(
      (rows) => {
        live = rows.map(({ marker }) => marker);
      },
      (error) => {
        // A server that refuses the question, as when it has no connection to spare, is not silent.
        if (sqlStateOf(error)) live = markers;
      },
    );
    await settledWithin(asking, PROBE_MS);
    void client.end({ timeout: 0 });
    return live;
  }
}
