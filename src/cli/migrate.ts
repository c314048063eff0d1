import { createWorkQueue } from '../work-queue.js';

export async function migrate(databaseUrl: string): Promise<void> {
  const queue = createWorkQueue({ database: databaseUrl });
  await queue.migrate();
  await queue.close();
  console.log('The work queue tables are up to date.');
}
