import DataLoader from 'dataloader';
import type { Query } from '../db/statement.js';
import type { Settings } from '../model/settings.js';
import type { Read } from './reader.js';

export type InWorkspace = { workspaceId: string };

/** Every read is made in a scope, and so for one workspace. */
export interface Scope {
  pool: { run<Row>(query: Query, isScan?: boolean): Promise<Row[]> };
  settings: Settings;
  workspaceId: string;
}

/** Reads that are asked for together share one round trip, so a request takes one connection however many fields it has. */
export function batchReads(send: (reads: readonly Read[]) => Promise<unknown[][]>): Scope['pool'] {
  const together = new DataLoader<Read, unknown[]>(send, { cache: false });
  return { run: (query, isScan = false) => together.load({ query, isScan }) as Promise<never[]> };
}
