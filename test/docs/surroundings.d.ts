// What the examples in the docs take from the host that they are written for.

import type { WorkQueue } from 'workqueue';

declare global {
  type Payloads = { investigation: { depth: number }; 'connector-poll': { connector: string } };
  interface IncidentRow {
    id: string;
    workspaceId: string;
    title: string;
  }

  const queue: WorkQueue<Payloads>;
  const db: import('drizzle-orm/postgres-js').PostgresJsDatabase;
  const databaseUrl: string;
  const workspaceId: string;
  const jobId: string;
  const userId: string;
  const seenVersion: number;
  const handler: ReturnType<typeof import('workqueue').createWorkQueueHandler>;
  function sessionOf(request: Request): Promise<{ workspaceId: string; isStaff: boolean } | null>;
  function findIncidents(workspaceId: string, ids: string[]): Promise<IncidentRow[]>;
  function markDegraded(workspaceId: string, incidentId: string): Promise<void>;
  function investigate(incidentId: string | null, depth: number, signal: AbortSignal): Promise<void>;
  function mayManage(request: import('express').Request, workspaceId: unknown): Promise<boolean>;
  function csrfTokenOf(request: import('node:http').IncomingMessage): Promise<string>;
  const incidents: typeof import('./tables.js').incidents;
  const messages: typeof import('./tables.js').messages;
}
