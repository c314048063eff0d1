import type postgres from 'postgres';
import type { Connection } from './connection.js';
import { bind, type Client, type Statement } from './statement.js';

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
  return { text: `SELECT ${calls.join(' || ')} IS NULL`, values: [] };
}

/** Lets the server's own timeout, whose outcome is certain, come first. */
const SILENCE_MARGIN_MS = 500;

export class TimeLimitError extends Error {}

/** What a pool needs of the database that it belongs to. */
export interface PoolOwner {
  prepare: boolean;
  /** Throws when the queue is closed. */
  checkOpen(): void;
  /** Rejects when the tables are not this release's. Once they have been found right, it gives nothing to wait for. */
  checkVersion(connection: Connection): Promise<void> | undefined;
}

/** Statements to send together. `false` stands for one that is not needed this time, and gives no rows. */
type Batch = readonly (Statement | false)[];

type Results<Given extends Batch> = {
  -readonly [Place in keyof Given]: Exclude<Given[Place], false> extends Statement<infer Row> ? Row[] : never;
};

/** Connections for one kind of work, with that work's time limit. */
export class Pool {
  readonly #client: postgres.Sql;
  readonly #owner: PoolOwner;
  readonly #timeoutMs: number | undefined;
  readonly #settings: Statement;

  constructor(client: postgres.Sql, owner: PoolOwner, timeoutMs?: number) {
    this.#client = client;
    this.#owner = owner;
    this.#timeoutMs = timeoutMs;
    this.#settings = plannerSettings(timeoutMs);
  }

  /** The same connections under another time limit. */
  within(timeoutMs: number): Pool {
    return new Pool(this.#client, this.#owner, timeoutMs);
  }

  async run<Row>(statement: Statement<Row>): Promise<Row[]> {
    return (await this.runBatch([statement]))[0];
  }

  /** Runs the statements in one round trip and one transaction. */
  async runBatch<const Given extends Batch>(given: Given): Promise<Results<Given>> {
    this.#owner.checkOpen();
    const batch = given.filter((statement) => statement !== false);
    const timeoutMs = this.#timeoutMs;
    const results =
      batch.length === 0
        ? []
        : await (timeoutMs ? this.#sendWithin(timeoutMs, batch) : this.#send(this.#client, batch));
    const next = results.values();
    return given.map((statement) => (statement ? next.next().value : [])) as Results<Given>;
  }

  async #send(client: Client, batch: readonly Statement[]): Promise<unknown[]> {
    const checking = this.#owner.checkVersion({ run: (statement) => bind(client, statement, false) });
    if (checking) await checking;
    const queries = [this.#settings, ...batch].map((statement) => bind(client, statement, this.#owner.prepare));
    return (await client.batch(queries)).slice(1);
  }

  /** A cancel hits whatever its connection is running, so statements that may be cancelled get one to themselves. */
  #sendWithin(timeoutMs: number, batch: readonly Statement[]): Promise<unknown[]> {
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
          return this.#send(reserved, batch).finally(() => reserved.release());
        })
        .then(resolve, reject)
        .finally(() => clearTimeout(timer));
    });
  }
}
