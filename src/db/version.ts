import { sql } from 'drizzle-orm';
import type { Connection } from './connection.js';
import { MIGRATIONS } from './migrations.generated.js';
import { statement } from './statement.js';

/** The version that this release needs: how many migrations its journal has. */
export const VERSION: number = MIGRATIONS.length;

const FIND_JOURNAL = statement()(
  {},
  () => sql`SELECT 'found' AS journal FROM pg_tables WHERE schemaname = 'workqueue' AND tablename = 'migrations'`,
);
/** A migration that does not say which versions may run beside it allows only its own. An old journal has no such column. */
const READ_JOURNAL = statement<{ version: string; oldest: string }>()(
  {},
  () => sql`
    SELECT count(*)::text AS version, max(coalesce((to_jsonb(migrations) ->> 'oldest_version')::int, version))::text AS oldest
    FROM workqueue.migrations`,
);

const READ_ISOLATION = statement<{ level: string }>()(
  {},
  () => sql`SELECT current_setting('default_transaction_isolation') AS level`,
);

/** Asks the catalog first, because a missing table would abort the transaction, which may be the host's. */
export async function versionOf(connection: Connection): Promise<number> {
  if ((await connection.run(FIND_JOURNAL({}))).length === 0) return 0;
  const [journal] = await connection.run(READ_JOURNAL({}));
  if (Number(journal?.oldest) > VERSION) {
    throw new Error(
      `The database was migrated by a newer release of workqueue, which needs code of version ${journal?.oldest} or later, and this is version ${VERSION}. Upgrade the workqueue package.`,
    );
  }
  return Number(journal?.version);
}

/** Makes sure, on the first use of a queue, that the tables are those of this release, or of a later one that it may run beside. */
export class VersionCheck {
  hasPassed: boolean = false;
  /** Whether that is the database's default isolation level. */
  isReadCommitted: boolean = false;

  async run(connection: Connection): Promise<void> {
    const version = await versionOf(connection);
    if (version < VERSION) {
      throw new Error(
        `The database has not been migrated for this release of workqueue (version ${version} of ${VERSION}). Call queue.migrate() or run "workqueue migrate".`,
      );
    }
    this.isReadCommitted = (await connection.run(READ_ISOLATION({})))[0]?.level === 'read committed';
    this.hasPassed = true;
  }
}
