import * as v from 'valibot';
import type { Pool } from '../db/pool.js';
import type { Schema } from '../model/input.js';
import type { Settings } from '../model/settings.js';

/** All that GraphQL is given of a queue: connections to read on, and no function that writes. */
export interface Reader {
  pool: Pool;
  settings: Settings;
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
