import { type SQL, sql } from 'drizzle-orm';
import type { ListedJob } from './listed-job.js';

/** A place in a list. It stays put when its job moves or goes. */
export type Position = Pick<ListedJob, 'priority' | 'at' | 'jobId'>;

/** Up to `limit` jobs, walking away from `from` and stopping short of `until`. They come in the order walked. */
export interface Window {
  isBackwards: boolean;
  from?: Position | undefined;
  /** Whether a job at `from` itself counts. */
  includesFrom?: boolean;
  until?: Position | undefined;
  limit: number;
}

export interface Walk {
  bounds: SQL;
  order: SQL;
}

/** Walks an index that ends in `(time, id)`. `timeOf` may loosen a bound where it does not apply. */
export function walk(
  time: SQL,
  isAscending: boolean,
  { from, includesFrom, until }: Window,
  timeOf: (position: Position, none: SQL) => SQL = ({ at }) => sql`${at}::timestamptz`,
): Walk {
  const bound = (position: Position, operator: string): SQL => {
    const none = sql.raw(operator.startsWith('>') ? `'-infinity'` : `'infinity'`);
    return sql`(${time}, id) ${sql.raw(operator)} (${timeOf(position, none)}, ${position.jobId}::bigint)`;
  };
  const bounds = [
    from ? bound(from, `${isAscending ? '>' : '<'}${includesFrom ? '=' : ''}`) : sql`true`,
    until ? bound(until, isAscending ? '<' : '>') : sql`true`,
  ];
  return { bounds: sql.join(bounds, sql` AND `), order: isAscending ? sql`${time}, id` : sql`${time} DESC, id DESC` };
}
