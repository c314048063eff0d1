import postgres from 'postgres';
import { LIMITS } from '../model/limits.js';
import {
  type Connection,
  connectionOfDrizzle,
  connectionOfPostgres,
  type DrizzleExecutor,
  type PostgresTransaction,
} from './connection.js';
import { migrate, type OnProgress } from './migrate.js';
import { Pool, type PoolOwner } from './pool.js';
import { type ConnectionSource, RenewableClient, sourceOf } from './renewable-client.js';
import { bind, type Client, type Statement } from './statement.js';
import { VersionCheck } from './version.js';
import { Watchdog } from './watchdog.js';

const BACKGROUND_MS = 60_000;
/** A chore that meets a lock tries again later, and leaves its connection to the others. */
const CHORE_LOCK_MS = 1000;
const CLOSE_SECONDS = 5;
export const READ_CONNECTIONS: number = 6;

/** For a URL that does not set them. */
const URL_DEFAULTS = { connect_timeout: 5 };

const OWN_OPTIONS = {
  min: 0,
  // The driver would wait up to 20 seconds between reconnections, which is most of a lease.
  backoff: (retries: number): number => Math.min(0.05 * 2 ** retries, 1),
  onnotice: (): void => {},
  unref_sockets: true,
};
/** Until its next try, the driver answers with the last error. Someone who asks just after an outage should not get that. */
const CALLER_OPTIONS = { backoff: 0.1 };
const IDLE_SECONDS = 15;

function optionsOfUrl(url: string): postgres.ParsedOptions {
  const given = new URLSearchParams(url.split('?')[1]);
  const defaults = Object.entries(URL_DEFAULTS).filter(([name]) => !given.has(name));
  // A client opens no connection until it is used.
  return postgres(url, Object.fromEntries(defaults)).options;
}

/** The queue's connections. Each kind of work has its own, so that slow work cannot starve a heartbeat. */
export class Database implements PoolOwner {
  readonly prepare: boolean;
  readonly reads: Pool;
  /** For what the host calls, which takes as long as the host lets it. */
  readonly writes: Pool;
  readonly claims: Pool;
  readonly heartbeats: Pool;
  readonly maintenance: Pool;
  /** A client with one connection may be all that its server allows, as with PGlite. Then everything shares it. */
  readonly isSingle: boolean;
  readonly watchdog: Watchdog | undefined;
  /** Each is called when the connections are replaced. */
  readonly reconnectListeners = new Set<() => void>();
  readonly #options: postgres.ParsedOptions;
  readonly #clients: RenewableClient[] = [];
  readonly #forWorkers: RenewableClient[];
  readonly #version = new VersionCheck();
  #isClosed = false;

  constructor(source: string | postgres.Sql, prepare: boolean | undefined) {
    this.#options = typeof source === 'string' ? optionsOfUrl(source) : source.options;
    this.prepare = prepare !== false && this.#options.prepare;
    this.isSingle = this.#options.max === 1;

    const own = (max: number, options?: object): RenewableClient => {
      const client = new RenewableClient(() => this.openClient(max, options));
      this.#clients.push(client);
      return client;
    };
    const shared = this.isSingle ? (typeof source === 'string' ? own(1) : sourceOf(source)) : undefined;
    const connections = (max: number, options?: object): ConnectionSource => shared ?? own(max, options);

    this.writes = new Pool(connections(this.#options.max, CALLER_OPTIONS), this, { isForHost: true });
    this.reads = new Pool(connections(READ_CONNECTIONS, CALLER_OPTIONS), this, {
      timeoutMs: LIMITS.readMs,
      isForReads: true,
    });
    const forEveryone = this.#clients.length;
    this.claims = new Pool(connections(4), this, { timeoutMs: BACKGROUND_MS });
    this.maintenance = new Pool(connections(2), this, { timeoutMs: BACKGROUND_MS, lockTimeoutMs: CHORE_LOCK_MS });
    this.heartbeats = new Pool(connections(1), this, {});
    this.#forWorkers = this.#clients.slice(forEveryone);
    this.watchdog = this.isSingle ? undefined : new Watchdog(() => this.openClient(1), this.#clients);
  }

  /** A new client with the host's settings. The caller ends it. */
  openClient(max: number, options?: object): postgres.Sql {
    const { prepare } = this;
    const idle = { idle_timeout: this.#options.idle_timeout || IDLE_SECONDS };
    return postgres({ ...(this.#options as object), ...OWN_OPTIONS, ...options, ...idle, prepare, max });
  }

  /** What tells this database's metrics from another's, in OpenTelemetry's words. */
  get identity(): Record<string, string> {
    return { 'server.address': this.#options.host.join(), 'db.namespace': this.#options.database ?? '' };
  }

  /** LISTEN cannot work through PgBouncer, or on a single connection. */
  get canListen(): boolean {
    return this.prepare && !this.isSingle;
  }

  get isReadCommitted(): boolean {
    return this.#version.isReadCommitted;
  }

  checkOpen(): void {
    if (this.#isClosed) throw new Error('The work queue is closed.');
  }

  checkVersion(connection: Connection): Promise<void> | undefined {
    return this.#version.hasPassed ? undefined : this.#version.run(connection);
  }

  reconnect(): void {
    if (this.#isClosed) return;
    for (const client of this.#clients) client.renew();
    for (const listener of this.reconnectListeners) listener();
  }

  #checked(connection: Connection): Connection {
    return {
      run: async <Row>(statement: Statement<Row>, isPrepared?: boolean): Promise<Row[]> => {
        this.checkOpen();
        await this.checkVersion(connection);
        return connection.run(statement, isPrepared);
      },
    };
  }

  /** On a transaction of `writes`. */
  connectionOf(tx: Client): Connection {
    return this.#checked({ run: (statement, isPrepared = false) => bind(tx, statement, isPrepared && this.prepare) });
  }

  connectionOfHost(tx: PostgresTransaction | DrizzleExecutor): Connection {
    return this.#checked('unsafe' in tx ? connectionOfPostgres(tx, this.prepare) : connectionOfDrizzle(tx));
  }

  async migrate(onProgress?: OnProgress): Promise<void> {
    await migrate(this.writes, onProgress);
  }

  /** Gives back the connections of a process whose last worker has stopped. They open again when needed. */
  releaseWorkerConnections(): void {
    if (!this.#isClosed) for (const client of this.#forWorkers) client.renew();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#clients.map((client) => client.end(CLOSE_SECONDS)));
  }
}
