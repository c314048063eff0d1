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
import { bind, type Client, type Statement } from './statement.js';
import { VersionCheck } from './version.js';

const BACKGROUND_MS = 60_000;
const CLOSE_SECONDS = 5;
export const READ_CONNECTIONS: number = 6;

const OWN_OPTIONS = {
  connect_timeout: 5,
  idle_timeout: 15,
  // The driver would wait up to 20 seconds between reconnections, which is most of a lease.
  backoff: (retries: number): number => Math.min(0.05 * 2 ** retries, 1),
  onnotice: (): void => {},
  unref_sockets: true,
};

/** The queue's connections. Each kind of work has its own, so that slow work cannot starve a heartbeat. */
export class Database implements PoolOwner {
  readonly prepare: boolean;
  readonly reads: Pool;
  /** For what the host calls, which takes as long as the host lets it. */
  readonly writes: Pool;
  readonly claims: Pool;
  readonly heartbeats: Pool;
  readonly maintenance: Pool;
  /** The host's client, or the one made from its URL. */
  readonly client: postgres.Sql;
  /** Absent where LISTEN cannot work: through PgBouncer, or on a single connection. */
  readonly listener: postgres.Sql | undefined;
  readonly #owned: postgres.Sql[] = [];
  readonly #forWorkers: postgres.Sql[];
  readonly #version = new VersionCheck();
  #isClosed = false;

  constructor(source: string | postgres.Sql, prepare: boolean | undefined) {
    const isOwn = typeof source === 'string';
    const client = isOwn
      ? this.#own(postgres(source, { ...OWN_OPTIONS, ...(prepare === false && { prepare }) }))
      : source;
    this.client = client;
    this.prepare = prepare !== false && client.options.prepare;

    // A client with one connection may be all that its server allows, as with PGlite.
    const isSingle = client.options.max === 1;
    const beside = (max: number): postgres.Sql =>
      isSingle ? client : this.#own(postgres({ ...(client.options as object), ...OWN_OPTIONS, max, min: 0 }));

    this.writes = new Pool(client, this);
    this.reads = new Pool(beside(READ_CONNECTIONS), this, LIMITS.readMs);
    const [claims, maintenance, heartbeats] = [beside(4), beside(2), beside(1)];
    this.#forWorkers = isSingle ? [] : [claims, maintenance, heartbeats];
    this.claims = new Pool(claims, this, BACKGROUND_MS);
    this.maintenance = new Pool(maintenance, this, BACKGROUND_MS);
    this.heartbeats = new Pool(heartbeats, this);
    this.listener = this.prepare && !isSingle ? heartbeats : undefined;
  }

  #own(client: postgres.Sql): postgres.Sql {
    this.#owned.push(client);
    return client;
  }

  checkOpen(): void {
    if (this.#isClosed) throw new Error('The work queue is closed.');
  }

  checkVersion(connection: Connection): Promise<void> | undefined {
    return this.#version.hasPassed ? undefined : this.#version.run(connection);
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

  /** On `client`, or on a transaction of it. */
  connectionOf(client: Client): Connection {
    return this.#checked({
      run: (statement, isPrepared = false) => bind(client, statement, isPrepared && this.prepare),
    });
  }

  connectionOfHost(tx: PostgresTransaction | DrizzleExecutor): Connection {
    return this.#checked('unsafe' in tx ? connectionOfPostgres(tx, this.prepare) : connectionOfDrizzle(tx));
  }

  async transaction<Result>(work: (tx: postgres.TransactionSql) => Promise<Result>): Promise<Result> {
    this.checkOpen();
    return (await this.client.begin('isolation level read committed', work)) as Result;
  }

  async migrate(onProgress?: OnProgress): Promise<void> {
    await this.transaction((tx) => migrate(tx, onProgress));
    this.#version.hasPassed = true;
  }

  /** Lets a process exit once its last worker has stopped. The connections open again when needed. */
  releaseWorkerConnections(): void {
    for (const client of this.#forWorkers) client.close().catch(() => {});
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#owned.map((client) => client.end({ timeout: CLOSE_SECONDS })));
  }
}
