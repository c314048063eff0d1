import type { RequestListener } from 'node:http';
import { drizzle } from 'drizzle-orm/postgres-js';
import postgres from 'postgres';
import { createWorkQueue } from '../index.js';
import { triageOf } from './incident-jobs.js';
import { createTables, markDegraded } from './incidents.js';
import { type Payloads, WORKERS } from './jobs.js';
import { createRoutes } from './routes.js';
import { addSampleData, everydayJob, WORKSPACES } from './sample-data.js';

const BACKLOG = 40;
const TOP_UP_MS = 3000;

export interface Platform {
  listener: RequestListener;
  close(): Promise<void>;
}

/** The sample jobs fail on purpose, so only the queue's own faults are shown. */
function logFault(fields: object, message: string): void {
  if (!('jobId' in fields)) console.error(message, JSON.stringify(fields));
}

/** A small incident platform that uses the queue as any host would. */
export async function startPlatform(databaseUrl: string): Promise<Platform> {
  // After an outage, the driver would otherwise wait up to 20 seconds before it connects again.
  const client = postgres(databaseUrl, { onnotice: () => {}, backoff: 0.1 });
  const db = drizzle(client);
  const queue = createWorkQueue<Payloads>({
    database: client,
    logger: { warn: logFault, error: logFault },
    types: {
      // Short waits, so that the demo has dead investigations within seconds.
      investigation: { maxAttempts: 3, backoffMs: () => 100 },
      // However large an import is, it takes two slots at most, and the provider is not asked too often.
      import: { maxRunningPerWorkspace: 2, rateLimit: { starts: 120, perMs: 60_000 } },
    },
    onJobDead: async ({ type, workspaceId, incidentId, workflowId, jobId }) => {
      if (type === 'investigation' && incidentId && workflowId === triageOf(incidentId))
        await markDegraded(db, { workspaceId, id: incidentId }, jobId);
    },
  });
  await queue.migrate();
  await createTables(db);
  await addSampleData(db, queue);
  const workers = await Promise.all(WORKERS.map((options) => queue.startWorker(options)));

  // There is always a backlog to look at, and it never grows without end.
  const [workspaceId] = WORKSPACES;
  async function topUp(): Promise<void> {
    const missing = BACKLOG - (await queue.count({ workspaceId, filter: { types: ['investigation'] } }));
    await queue.enqueueMany(Array.from({ length: Math.max(0, missing) }, () => everydayJob(workspaceId)));
  }
  const traffic = setInterval(() => topUp().catch(console.error), TOP_UP_MS);

  return {
    listener: createRoutes(db, queue),
    async close() {
      clearInterval(traffic);
      await Promise.all(workers.map((worker) => worker.stop({ graceMs: 0 })));
      await queue.close();
      await client.end({ timeout: 1 });
    },
  };
}
