import DataLoader from 'dataloader';
import type { Query } from '../db/statement.js';
import type { Settings } from '../model/settings.js';
import type { Reader } from './reader.js';

export type InWorkspace = { workspaceId: string };

/** Every read is made in a scope, and so for one workspace. */
export interface Scope {
  pool: { run<Row>(query: Query): Promise<Row[]> };
  settings: Settings;
  workspaceId: string;
}

/** Reads that are asked for together share one round trip, so a request takes one connection however many fields it has. */
export function scopeOf({ pool, settings }: Reader, workspaceId: string): Scope {
  const together = new DataLoader<Query, unknown[]>((queries) => pool.runEach(queries), { cache: false });
  return { pool: { run: (query) => together.load(query) as Promise<never[]> }, settings, workspaceId };
}
