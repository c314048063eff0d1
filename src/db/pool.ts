import type postgres from 'postgres';
import { bind, type Client, type Query, type Statement } from './statement.js';

/**
 * Sent ahead of each statement, in its round trip and for its transaction alone, so they hold
 * through PgBouncer and leave the host's sessions as they were. A plan made while a table was small
 * is kept when the table has grown, so every plan is held to walking an index.
 */
const PLANNER = {
  enable_seqscan: 'off',
  enable_bitmapscan: 'off',
  enable_sort: 'off',
  enable_hashjoin: 'off',
  enable_mergejoin: 'off',
  jit: 'off',
  max_parallel_workers_per_gather: '0',
  plan_cache_mode: 'force_generic_plan',
};

function plannerSettings(timeoutMs?: number): Statement {
  const settings = Object.entries(timeoutMs ? { ...PLANNER, statement_timeout: Math.ceil(timeoutMs) } : PLANNER);
  const calls = settings.map(([name, value]) => `set_config('${name}', '${value}', true)`);
  return { sql: `SELECT ${calls.join(' || ')} IS NULL`, params: [] };
}

/** Lets the server's own timeout, whose outcome is certain, come first. */
const SILENCE_MARGIN_MS = 500;

export class TimeLimitError extends Error {}

export interface Gate {
  prepare: boolean;
  checkOpen(): void;
  /** Throws, or returns a promise that rejects, when the queue is closed or its tables do not fit. */
  admit(client: Client): Promise<void> | undefined;
}

/** Connections for one kind of work, with that work's time limit. */
export class Pool {
  readonly #client: postgres.Sql;
  readonly #gate: Gate;
  readonly #timeoutMs: number | undefined;
  readonly #settings: Statement;

  constructor(client: postgres.Sql, gate: Gate, timeoutMs?: number) {
    this.#client = client;
    this.#gate = gate;
    this.#timeoutMs = timeoutMs;
    this.#settings = plannerSettings(timeoutMs);
  }

  /** The same connections under another time limit. */
  within(timeoutMs: number): Pool {
    return new Pool(this.#client, this.#gate, timeoutMs);
  }

  /** Runs the queries in one round trip and one transaction, and gives the last one's rows. */
  async run<Row>(...queries: Query[]): Promise<Row[]> {
    return (await this.runEach(queries)).at(-1) as Row[];
  }

  /** The same, giving the rows of each. */
  async runEach(queries: readonly Query[]): Promise<unknown[][]> {
    const timeoutMs = this.#timeoutMs;
    return timeoutMs ? this.#runWithin(timeoutMs, queries) : this.#send(this.#client, queries);
  }

  async #send(client: Client, queries: readonly Query[]): Promise<unknown[][]> {
    const admission = this.#gate.admit(client);
    if (admission) await admission;
    const batch = [this.#settings, ...queries].map((query) => bind(client, query, this.#gate.prepare));
    return (await client.batch(batch)).slice(1) as unknown[][];
  }

  /** A cancel hits whatever its connection is running, so queries that may be cancelled get one to themselves. */
  #runWithin(timeoutMs: number, queries: readonly Query[]): Promise<unknown[][]> {
    this.#gate.checkOpen();
    return new Promise((resolve, reject) => {
      const reserving = this.#client.reserve();
      let connection: postgres.ReservedSql | undefined;
      const timer = setTimeout(() => {
        reject(new TimeLimitError(`The database did not answer within the limit of ${timeoutMs} ms.`));
        (connection ?? reserving).cancel();
      }, timeoutMs + SILENCE_MARGIN_MS);

      reserving
        .then((reserved) => {
          connection = reserved;
          return this.#send(reserved, queries).finally(() => reserved.release());
        })
        .then(resolve, reject)
        .finally(() => clearTimeout(timer));
    });
  }
}
