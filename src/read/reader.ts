import * as v from 'valibot';
import { READ_CONNECTIONS } from '../db/database.js';
import { type Pool, TimeLimitError } from '../db/pool.js';
import { type Statement, sqlStateOf } from '../db/statement.js';
import { FairSemaphore } from '../model/fair-semaphore.js';
import type { Settings } from '../model/settings.js';
import type { Schema } from '../validation/input.js';

export interface Read {
  statement: Statement;
  /** Whether it may read every job of a workspace, as a search does. */
  isScan: boolean;
}

const QUERY_CANCELED = '57014';
/** A lost or refused connection, a conflict on a replica, a lack of resources, a lock timeout, a shutdown or an I/O error. */
const UNAVAILABLE_STATES = /^(?:08|28|3D|40|53|55|57|58)/;

/** A workspace may use half of the connections, and so may all scans together, so that a quick read finds one free. */
const HALF = READ_CONNECTIONS / 2;

/** All that GraphQL is given of a queue: connections to read on, and no function that writes. */
export class Reader {
  readonly settings: Settings;
  readonly #pool: Pool;
  readonly #connections = new FairSemaphore({ capacity: READ_CONNECTIONS, perKey: HALF });
  readonly #scans = new FairSemaphore({ capacity: HALF, perKey: 1 });

  constructor(pool: Pool, settings: Settings) {
    this.#pool = pool;
    this.settings = settings;
  }

  /** Runs the reads in one round trip, in the turn of the workspace that asks, and gives the rows of each. */
  run(askingWorkspaceId: string, reads: readonly Read[]): Promise<unknown[][]> {
    const statements = reads.map(({ statement }) => statement);
    const send = (): Promise<unknown[][]> =>
      this.#connections.run(askingWorkspaceId, 1, () => this.#pool.runBatch(statements));
    return reads.some(({ isScan }) => isScan) ? this.#scans.run(askingWorkspaceId, 1, send) : send();
  }
}

/** Whether a read failed because it took too long, because the database is away, or for neither reason. */
export function outageOf(error: unknown): 'timeout' | 'unavailable' | null {
  const state = sqlStateOf(error);
  if (error instanceof TimeLimitError || state === QUERY_CANCELED) return 'timeout';
  // An error without a state comes from the driver, the network or the version check.
  return state === undefined || UNAVAILABLE_STATES.test(state) ? 'unavailable' : null;
}

export const READER: unique symbol = Symbol('workqueue reader');

/** A queue made by `createWorkQueue`, whatever its payloads. */
export interface ReadableQueue {
  readonly [READER]: unknown;
}

export const readableQueue: Schema<Reader> = v.pipe(
  v.custom<ReadableQueue>(
    (queue) => typeof queue === 'object' && queue !== null && READER in queue,
    'must come from createWorkQueue',
  ),
  v.transform((queue) => queue[READER] as Reader),
);
