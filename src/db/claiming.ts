import { type SQL, sql } from 'drizzle-orm';

// A claim's transaction says what it is, so that the count trigger can tell jobs that start from jobs that are removed.

export const SET_CLAIMING: SQL = sql`set_config('workqueue.is_claiming', 'on', true)`;

export const IS_CLAIMING: SQL = sql`current_setting('workqueue.is_claiming', true) = 'on'`;
