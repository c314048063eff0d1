import { Database } from '../db/database.js';

export async function migrate(databaseUrl: string): Promise<void> {
  const db = new Database(databaseUrl, undefined);
  await db.migrate((step) => console.log(step));
  await db.close();
  console.log('The work queue tables are up to date.');
}
