import type { SQL } from 'drizzle-orm';
import type { Scope } from './scope.js';

/** Runs a query whose one row has a `count`. */
export async function readCount({ pool }: Scope, query: SQL, isScan: boolean = false): Promise<number> {
  const [row] = await pool.run<{ count: number | null }>(query, isScan);
  return row?.count ?? 0;
}
