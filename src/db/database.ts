import postgres from 'postgres';
import { LIMITS } from '../model/limits.js';
import { checkVersion, migrate } from './migrate.js';
import { type Gate, Pool } from './pool.js';
import { bind, type Client, type Query } from './statement.js';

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
export class Database implements Gate {
  readonly prepare: boolean;
  readonly reads: Pool;
  /** For what the host calls, which takes as long as the host lets it. */
  readonly writes: Pool;
  readonly claims: Pool;
  readonly leases: Pool;
  readonly upkeep: Pool;
  /** The host's client, or the one made from its URL. */
  readonly client: postgres.Sql;
  /** Absent where LISTEN cannot work: through PgBouncer, or on a single connection. */
  readonly listener: postgres.Sql | undefined;
  readonly #owned: postgres.Sql[] = [];
  readonly #forWorkers: postgres.Sql[];
  #isChecked = false;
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
      isSingle ? client : this.#own(postgres({ ...client.options, ...OWN_OPTIONS, max, min: 0 } as never));

    this.writes = new Pool(client, this);
    this.reads = new Pool(beside(READ_CONNECTIONS), this, LIMITS.readMs);
    const [claims, upkeep, leases] = [beside(4), beside(2), beside(1)];
    this.#forWorkers = isSingle ? [] : [claims, upkeep, leases];
    this.claims = new Pool(claims, this, BACKGROUND_MS);
    this.upkeep = new Pool(upkeep, this, BACKGROUND_MS);
    this.leases = new Pool(leases, this);
    this.listener = this.prepare && !isSingle ? leases : undefined;
  }

  #own(client: postgres.Sql): postgres.Sql {
    this.#owned.push(client);
    return client;
  }

  checkOpen(): void {
    if (this.#isClosed) throw new Error('The work queue is closed.');
  }

  admit(client: Client): Promise<void> | undefined {
    this.checkOpen();
    if (this.#isChecked) return undefined;
    return checkVersion(client).then(() => {
      this.#isChecked = true;
    });
  }

  /** Runs an insert, which has no plan to go wrong, on the given connection and no other. */
  async insert<Row>(client: Client, query: Query): Promise<Row[]> {
    await this.admit(client);
    return bind<Row>(client, query, this.prepare);
  }

  /** Runs a query where the host's own may follow. No setting is changed, so it is planned anew each time. */
  async query<Row>(client: Client, query: Query): Promise<Row[]> {
    await this.admit(client);
    return bind<Row>(client, query, false);
  }

  async transaction<Result>(work: (tx: postgres.TransactionSql) => Promise<Result>): Promise<Result> {
    this.checkOpen();
    return (await this.client.begin('isolation level read committed', work)) as Result;
  }

  async migrate(): Promise<void> {
    await this.transaction(migrate);
    this.#isChecked = true;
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
