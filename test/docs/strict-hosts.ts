import SchemaBuilder from '@pothos/core';
import RelayPlugin from '@pothos/plugin-relay';
import ScopeAuthPlugin from '@pothos/plugin-scope-auth';
import { drizzle } from 'drizzle-orm/postgres-js';
import postgres from 'postgres';
import { addWorkQueue, createWorkQueue, createWorkQueueHandler, type Job } from 'workqueue';
import * as tables from './tables.js';

// This compiles only if each host needs no cast, and each marked line is an error.

type Context = { user: { workspaceId: string } | null };
const client = postgres(databaseUrl, { types: { bigint: postgres.BigInt } });
const typed = createWorkQueue<Payloads>({
  database: client,
  onJobDead: (job) => job.type === 'investigation' && job.payload.depth.toFixed(),
});
const untyped = createWorkQueue({ database: databaseUrl, types: { runbook: { maxAttempts: 3 } } });
await untyped.enqueue({ workspaceId, type: 'anything' });
await untyped.startWorker({ handlers: { anything: (job: Job, { signal }) => [job.payload, signal.aborted] } });

const job = { workspaceId, type: 'investigation', payload: { depth: 1 } } as const;
await client.begin((tx) => typed.enqueue(job, { tx }));
await drizzle(client, { schema: tables }).transaction((tx) => typed.enqueueMany([job], { tx }));
await typed.startWorker({ handlers: { investigation: ({ payload }) => payload.depth.toFixed() } });

const withSchema = drizzle(client, { schema: tables, casing: 'snake_case' });
type OwnTransaction = Parameters<Parameters<typeof withSchema.transaction>[0]>[0];
const isUnchanged = async (tx: OwnTransaction) => (await tx.query.incidents.findFirst()) !== undefined;
const retrying = { workspaceId, jobId, requestedBy: userId };
await withSchema.transaction((tx) => typed.retry({ ...retrying, confirm: isUnchanged }, { tx }));
await client.begin((tx) => typed.retry({ ...retrying, confirm: (given) => given`SELECT 1` }, { tx }));
await typed.retry({ ...retrying, confirm: (tx) => typed.enqueue(job, { tx }) });
for await (const dead of typed.listJobs({ workspaceId, state: 'dead', filter: { retried: false } }))
  dead.lastError?.trim();

// @ts-expect-error: the queue's own transaction has no schema
await typed.retry({ ...retrying, confirm: isUnchanged });
// @ts-expect-error: another state's filter
typed.listJobs({ workspaceId, state: 'queued', filter: { retried: false } });
// @ts-expect-error: a wrong payload
await typed.enqueue({ ...job, payload: { depth: 'deep' } });
// @ts-expect-error: another type's payload
await typed.enqueue({ ...job, payload: { connector: 'alerts' } });
// @ts-expect-error: no payload
await typed.enqueue({ workspaceId, type: 'investigation' });
// @ts-expect-error: an unknown type
await typed.enqueue({ ...job, type: 'runbook' });
// @ts-expect-error: a field that the payload lacks
await typed.startWorker({ handlers: { investigation: ({ payload }) => payload.connector } });
// @ts-expect-error: two selections at once
await typed.cancel({ workspaceId, all: true, jobIds: [] });
// @ts-expect-error: no confirm
await typed.retry({ workspaceId, jobId, requestedBy: userId });
// @ts-expect-error: an incident without a title
createWorkQueueHandler({ queue: typed, viewer: () => null, loadIncidents: () => [{ id: '1' }] });

const accessors = { idOf: (row: IncidentRow) => row.id, workspaceOf: (row: IncidentRow) => row.workspaceId };
const scopeAuth = { authScopes: () => ({}) };

{
  const builder = new SchemaBuilder<{ Context: Context }>({ plugins: [RelayPlugin], scopeAuth });
  const type = builder.objectRef<IncidentRow>('Incident');
  const incident = { type, load: findIncidents, ...accessors };
  addWorkQueue(builder, {
    queue: typed,
    viewer: ({ user }) => user,
    incident: {
      type,
      load: (id, ids, { user }) => (user ? findIncidents(id, ids) : []),
      idOf: (row) => row.id,
      workspaceOf: (row) => row.workspaceId,
    },
  });
  // @ts-expect-error: a field that the context lacks
  addWorkQueue(builder, { queue: typed, viewer: ({ session }) => session, incident });
  // @ts-expect-error: a row that is not an incident
  addWorkQueue(builder, { queue: typed, viewer: () => null, incident: { ...incident, load: () => [{ id: '1' }] } });
  // @ts-expect-error: a field that the row lacks
  addWorkQueue(builder, { queue: typed, viewer: () => null, incident: { ...incident, idOf: (row) => row.key } });
}

{
  const builder = new SchemaBuilder<{
    Context: Context;
    DefaultFieldNullability: false;
    DefaultInputFieldRequiredness: true;
    AuthScopes: { signedIn: boolean };
    Scalars: { DateTime: { Input: string; Output: string } };
  }>({
    plugins: [ScopeAuthPlugin, RelayPlugin],
    defaultFieldNullability: false,
    defaultInputFieldRequiredness: true,
    scopeAuth: { authScopes: ({ user }) => ({ signedIn: user !== null }) },
  });
  const type = builder.node(builder.objectRef<IncidentRow>('Incident'), { id: { resolve: (row) => row.id } });
  addWorkQueue(builder, {
    queue: untyped,
    viewer: async ({ user }) => user,
    incident: { type, load: findIncidents, ...accessors },
    fieldOptions: {
      workQueue: { authScopes: { signedIn: true } },
      deadJobs: { authScopes: (row) => row.title !== '' },
    },
  });
  addWorkQueue(builder, {
    queue: untyped,
    viewer: () => null,
    incident: { type, load: findIncidents, ...accessors },
    // @ts-expect-error: a scope that the host lacks
    fieldOptions: { workQueue: { authScopes: { admin: true } } },
  });
}

{
  const builder = new SchemaBuilder<{ Context: Context; Objects: { Incident: IncidentRow } }>({
    plugins: [RelayPlugin],
    scopeAuth,
  });
  addWorkQueue(builder, {
    queue: untyped,
    viewer: ({ user }) => user,
    incident: { type: 'Incident', load: findIncidents, ...accessors },
  });
}
