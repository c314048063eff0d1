import * as v from 'valibot';
import type { Schema } from './input.js';

/** A transaction of `postgres` 3 or 4, or of Drizzle on `postgres` or `pg`, with whatever types and tables the host gave it. */
export type HostTransaction = { unsafe: unknown; savepoint: unknown } | { execute: unknown; rollback: unknown };

export function hostTransaction<Checked>(): Schema<Checked> {
  return v.custom<Checked>(
    (tx) => typeof Object(tx).unsafe === 'function' || typeof Object(tx).execute === 'function',
    'must be a transaction of postgres, or of Drizzle on postgres or pg',
  );
}
