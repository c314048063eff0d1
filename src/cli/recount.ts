import { Database } from '../db/database.js';
import { recount as mendCounts } from '../write/recount.js';

export async function recount(databaseUrl: string): Promise<void> {
  const db = new Database(databaseUrl, undefined);
  const corrections = await mendCounts(db);
  await db.close();
  for (const { workspaceId, count, rows, by } of corrections) {
    console.log(
      `Workspace ${JSON.stringify(workspaceId)}: ${count} changed by ${by} in ${rows} ${rows === 1 ? 'row' : 'rows'}.`,
    );
  }
  console.log(corrections.length > 0 ? 'Every count is right now.' : 'Every count was right.');
}
