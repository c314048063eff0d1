import DataLoader from 'dataloader';
import type { Statement } from '../db/statement.js';
import type { Settings } from '../model/settings.js';
import type { Read } from './reader.js';

/** Every read is made in a scope, and so for one workspace. */
export interface Scope {
  read<Row>(statement: Statement<Row>, isScan?: boolean): Promise<Row[]>;
  settings: Settings;
  workspaceId: string;
}

/**
 * Reads that are asked for together share one round trip and one snapshot, so a request takes one connection however many
 * fields it has. Waiting for the next turn of the event loop lets the reads of other loaders join.
 */
export function batchReads(send: (reads: readonly Read[]) => Promise<unknown[][]>): Scope['read'] {
  const together = new DataLoader<Read, unknown[]>(send, {
    cache: false,
    batchScheduleFn: (dispatch) => setImmediate(dispatch),
  });
  return <Row>(statement: Statement<Row>, isScan: boolean = false) =>
    together.load({ statement, isScan }) as Promise<Row[]>;
}
