import { type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { TREND_SLICE_SECONDS } from '../model/time-windows.js';

// The database's clock decides every time.

/** `now()` would be the start of the transaction, which may be the host's and long ago. */
export const NOW: SQL = sql`statement_timestamp()`;

export function milliseconds(amount: SQLWrapper | number): SQL {
  return sql`${amount}::float8 * interval '1 millisecond'`;
}

export function seconds(amount: number): SQL {
  return sql.raw(`interval '${amount} seconds'`);
}

export function secondsSince(time: SQLWrapper): SQL<number> {
  return sql`date_part('epoch', ${NOW} - ${time})`;
}

/** How long the statement has been running. */
export const ELAPSED_MS: SQL<number> = sql`1000 * date_part('epoch', clock_timestamp() - ${NOW})`;

/** A time as seconds since 1970, exact to the microsecond. It is quicker to write and read than text. */
export function epochOf(time: SQLWrapper): SQL<number> {
  return sql`date_part('epoch', ${time})`;
}

/** A time as RFC 3339 text with all its microseconds, which a Date would drop. */
export function textOf(time: SQLWrapper): SQL<string> {
  return sql`to_char(${time} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')`;
}

export function minuteOf(time: SQLWrapper): SQL {
  return sql`date_bin('1 minute', ${time}, 'epoch')`;
}

export const THIS_MINUTE: SQL = minuteOf(NOW);

export function sliceOf(time: SQLWrapper): SQL {
  return sql`date_bin(${seconds(TREND_SLICE_SECONDS)}, ${time}, 'epoch')`;
}
