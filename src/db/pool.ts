import type postgres from 'postgres';
import { OutcomeUnknownError } from '../errors/outcome-unknown-error.js';
import type { Connection } from './connection.js';
import { MARKER_LOCKS } from './locks.js';
import type { ConnectionSource, Lease } from './renewable-client.js';
import { bind, type Client, render, type Statement, sqlStateOf } from './statement.js';
import { newMarker, type Watchdog, type WatchedCall } from './watchdog.js';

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
  // Enough to add up the counts of every workspace in memory.
  work_mem: '32MB',
  max_parallel_workers_per_gather: '0',
  plan_cache_mode: 'force_generic_plan',
};

const TAKE_MARKER = `SELECT pg_advisory_xact_lock_shared(${render(MARKER_LOCKS)}, $1::int)`;

/** The text of a batch's first statement, which takes the call's marker and makes the settings. */
function preambleOf({ timeoutMs, lockTimeoutMs }: PoolOptions): string {
  const settings = {
    ...PLANNER,
    ...(timeoutMs && { statement_timeout: Math.ceil(timeoutMs) }),
    ...(lockTimeoutMs && { lock_timeout: lockTimeoutMs }),
  };
  const calls = Object.entries(settings).map(([name, value]) => `set_config('${name}', '${value}', true)`);
  return `${TAKE_MARKER}, ${calls.join(' || ')} IS NULL`;
}

const BEGIN: Statement = { text: 'BEGIN ISOLATION LEVEL READ COMMITTED', values: [] };
const BEGIN_SNAPSHOT: Statement = { text: 'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY', values: [] };
const COMMIT: Statement = { text: 'COMMIT', values: [] };
const ROLLBACK: Statement = { text: 'ROLLBACK', values: [] };

/** Lets the server's own timeout, whose outcome is certain, come first. */
const SILENCE_MARGIN_MS = 500;
const READ_ONLY = '25006';

export class TimeLimitError extends Error {}

/** What a pool needs of the database that it belongs to. */
export interface PoolOwner {
  prepare: boolean;
  /** Whether READ COMMITTED, which every lock here relies on, is the default. Known once the version is checked. */
  isReadCommitted: boolean;
  watchdog: Watchdog | undefined;
  /** Throws when the queue is closed. */
  checkOpen(): void;
  /** Rejects when the tables are not this release's. Once they have been found right, it gives nothing to wait for. */
  checkVersion(connection: Connection): Promise<void> | undefined;
  /** For when one connection has shown that all of them may lead nowhere, or to a server that is no longer the primary. */
  reconnect(): void;
}

export interface PoolOptions {
  timeoutMs?: number;
  lockTimeoutMs?: number;
  /**
   * A batch of reads sees one snapshot. Reads may go to any of several replicas, where the watchdog could not find
   * them, so they have only their time limit.
   */
  isForReads?: boolean;
  /** Whether the caller is the host, which must be told when a change may or may not have been made. */
  isForHost?: boolean;
}

/** Statements to send together. `false` stands for one that is not needed this time, and gives no rows. */
type Batch = readonly (Statement | false)[];

type Results<Given extends Batch> = {
  -readonly [Place in keyof Given]: Exclude<Given[Place], false> extends Statement<infer Row> ? Row[] : never;
};

/** Empties the driver's array, which can last until a full garbage collection and would keep its rows for as long. */
function takeRows(result: unknown[]): unknown[] {
  const rows = [...result];
  result.length = 0;
  return rows;
}

/** Connections for one kind of work, with that work's time limits. */
export class Pool implements Connection {
  readonly #source: ConnectionSource;
  readonly #owner: PoolOwner;
  readonly #options: PoolOptions;
  readonly #preamble: string;

  constructor(source: ConnectionSource, owner: PoolOwner, options: PoolOptions) {
    this.#source = source;
    this.#owner = owner;
    this.#options = options;
    this.#preamble = preambleOf(options);
  }

  /** The same connections under other limits. */
  with(options: PoolOptions): Pool {
    return new Pool(this.#source, this.#owner, { ...this.#options, ...options });
  }

  async run<Row>(statement: Statement<Row>): Promise<Row[]> {
    return (await this.runBatch([statement]))[0];
  }

  /** Runs the statements in one round trip and one transaction. */
  async runBatch<const Given extends Batch>(given: Given): Promise<Results<Given>> {
    this.#owner.checkOpen();
    const batch = given.filter((statement) => statement !== false);
    const results =
      batch.length === 0 ? [] : await this.#withConnection((client, marker) => this.#send(client, marker, batch));
    const next = results.values();
    return given.map((statement) => (statement ? next.next().value : [])) as Results<Given>;
  }

  async #send(client: Client, marker: number, batch: readonly Statement[]): Promise<unknown[]> {
    const checking = this.#owner.checkVersion({ run: (statement) => bind(client, statement, false) });
    if (checking) await checking;
    const statements = [{ text: this.#preamble, values: [marker] }, ...batch];
    const needsSnapshot = this.#options.isForReads && batch.length > 1;
    if (this.#owner.isReadCommitted && !needsSnapshot) return (await this.#commit(client, statements)).slice(1);
    return this.#orRollBack(client, async () =>
      (await this.#commit(client, [needsSnapshot ? BEGIN_SNAPSHOT : BEGIN, ...statements, COMMIT])).slice(2, -1),
    );
  }

  /** Runs the work in one transaction. It gets no planner settings, since it may be the host's code. */
  transaction<Result>(work: (tx: Client) => Promise<Result>): Promise<Result> {
    this.#owner.checkOpen();
    return this.#withConnection((client, marker) =>
      this.#orRollBack(client, async () => {
        await client.batch([BEGIN, { text: TAKE_MARKER, values: [marker] }].map((each) => bind(client, each, false)));
        const result = await work(client);
        await this.#commit(client, [COMMIT]);
        return result;
      }),
    );
  }

  /** Sends statements whose transaction commits with them. Only an ordinary error from the server shows that it has not. */
  async #commit(client: Client, statements: Statement[]): Promise<unknown[]> {
    try {
      const results = await client.batch(statements.map((statement) => bind(client, statement, this.#owner.prepare)));
      return results.map(takeRows);
    } catch (error) {
      throw sqlStateOf(error) && (error as postgres.PostgresError).severity === 'ERROR' ? error : this.#lost(error);
    }
  }

  #lost(cause: unknown): unknown {
    return this.#options.isForHost ? new OutcomeUnknownError(cause) : cause;
  }

  async #orRollBack<Result>(client: Client, work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      // If this fails the connection is gone, and the transaction with it.
      await bind(client, ROLLBACK, false).catch(() => {});
      throw error;
    }
  }

  /** A cancel hits whatever its connection is running, so every call has one to itself. */
  #withConnection<Result>(work: (client: Client, marker: number) => Promise<Result>): Promise<Result> {
    const { timeoutMs, isForReads } = this.#options;
    const { watchdog } = this.#owner;
    return new Promise((resolve, reject) => {
      let lease: Lease | undefined;
      let hasEnded = false;
      const end = (): void => {
        if (hasEnded) return;
        hasEnded = true;
        clearTimeout(timer);
        watchdog?.unwatch(call);
        lease?.release();
      };
      const abandon = (error: Error): void => {
        reject(this.#lost(error));
        void lease?.connection.cancel();
        if (lease?.isCurrent()) this.#owner.reconnect();
        end();
      };
      const onTimeLimit = (): void =>
        abandon(new TimeLimitError(`The database did not answer within the limit of ${timeoutMs} ms.`));
      const timer = timeoutMs ? setTimeout(onTimeLimit, timeoutMs + SILENCE_MARGIN_MS) : undefined;
      const giveUp = (): void => abandon(new Error('The connection to the database has gone silent.'));
      const call: WatchedCall = { marker: newMarker(), sentAt: Infinity, misses: 0, giveUp };
      watchdog?.watch(call);

      const run = async (): Promise<void> => {
        const given = await this.#source.lease();
        if (hasEnded) return given.release();
        lease = given;
        if (!isForReads) call.sentAt = performance.now();
        resolve(await work(lease.connection, call.marker));
      };
      run()
        .catch((error) => {
          if (sqlStateOf(error) === READ_ONLY && lease?.isCurrent()) this.#owner.reconnect();
          reject(error);
        })
        .finally(end);
    });
  }
}
