import { findProgram } from './programs.ts';

export const hasServer = Boolean(process.env.WORKQUEUE_TEST_SERVER);
export const chromium = process.env.CHROMIUM_PATH ?? findProgram('chromium', 'chromium-browser', 'google-chrome');
export const pgbouncer = findProgram('pgbouncer');

/** A `test` that is skipped, with the reason in its name, where something is missing. */
function needing(what, isThere) {
  const declare = isThere ? test : test.skip;
  return (name, ...rest) => declare(isThere ? name : `${name} (needs ${what})`, ...rest);
}

/** PGlite takes one connection, and its socket server can drop that after an SQL error. */
export const serverTest = needing('a real PostgreSQL server', hasServer);
export const browserTest = needing('Chromium', chromium);
export const serverAndBrowserTest = needing('Chromium and a real PostgreSQL server', hasServer && chromium);
export const pgbouncerTest = needing('PgBouncer and a real PostgreSQL server', hasServer && pgbouncer);
export const clusterTest = needing('PostgreSQL installed', findProgram('initdb'));
export const tlsTest = needing('PostgreSQL installed, and OpenSSL', findProgram('initdb') && findProgram('openssl'));
export const promtool = findProgram('promtool');
export const promtoolTest = needing('promtool and a real PostgreSQL server', hasServer && promtool);
