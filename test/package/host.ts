import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import SchemaBuilder from '@pothos/core';
import RelayPlugin from '@pothos/plugin-relay';
import { sql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/postgres-js';
import { graphql } from 'graphql';
import postgres from 'postgres';
import { addWorkQueue, createWorkQueue, createWorkQueueHandler } from 'workqueue';

// A host that uses every peer. `check.ts` runs it on several versions of them.

const versionOf = (name) => JSON.parse(readFileSync(`node_modules/${name}/package.json`, 'utf8')).version;
const client = postgres(process.env.DATABASE_URL);
const database = versionOf('postgres').startsWith('3') ? process.env.DATABASE_URL : client;
const queue = createWorkQueue({ database, logger: { warn() {}, error() {} } });
await queue.migrate();

const job = { workspaceId: 'home', type: 'task', incidentId: 'inc-1', maxAttempts: 1 };
const { jobId } = await drizzle(client).transaction((tx) => queue.enqueue(job, { tx }));
await queue.runDue({ handlers: { task: () => Promise.reject(new Error('It failed')) } });
await queue.retry({
  workspaceId: 'home',
  jobId,
  requestedBy: 'someone',
  confirm: (tx) => tx.execute(sql`SELECT ${1}::int`),
});
const { promise: ran, resolve } = Promise.withResolvers();
const worker = await queue.startWorker({ handlers: { task: resolve } });
await ran.then(() => worker.stop());

const source = `query ($first: Int) { workQueue { summaries { dead health { status } } failureGroups { jobCount }
  deadJobs(first: $first) { nodes { lastError incident { title } retry { job { __typename } } } } } }`;
const expected = {
  data: {
    workQueue: {
      summaries: [{ dead: 1, health: { status: 'HEALTHY' } }],
      failureGroups: [{ jobCount: 1 }],
      deadJobs: {
        nodes: [{ lastError: 'It failed', incident: { title: 'Slow' }, retry: { job: { __typename: 'FinishedJob' } } }],
      },
    },
  },
};
const viewer = () => ({ workspaceId: 'home' });
const load = (workspaceId, ids) => ids.map((id) => ({ id, workspaceId, title: 'Slow' }));

const builder = new SchemaBuilder({ plugins: [RelayPlugin] });
builder.queryType({});
const type = builder.objectRef('Incident').implement({ fields: (t) => ({ title: t.exposeString('title') }) });
addWorkQueue(builder, {
  queue,
  viewer,
  incident: { type, load, idOf: ({ id }) => id, workspaceOf: ({ workspaceId }) => workspaceId },
});
const reply = await graphql({ schema: builder.toSchema(), source, variableValues: { first: 5 }, contextValue: {} });
assert.deepEqual(JSON.parse(JSON.stringify(reply)), expected);

const handler = createWorkQueueHandler({ queue, viewer, loadIncidents: load });
async function post(query, variables) {
  const body = JSON.stringify({ query, variables });
  return (
    await handler.fetch('http://localhost/graphql', {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    })
  ).json();
}
// A query is compiled on its third use.
for (let uses = 0; uses < 5; uses += 1) assert.deepEqual(await post(source, { first: 5 }), expected);
const cycle =
  'query ($n: Int) { workQueue { deadJobs(first: $n) { nodes { incident { deadJobs(first: $n) { nodes { jobId } } } } } } }';
assert.match((await post(cycle, { n: 500 })).errors[0].message, /cost limit/);
const withNull = await post('query ($n: Int) { workQueue { failureGroups(first: $n) { type } } }', { n: null });
assert.equal(withNull.errors[0].extensions.code, 'BAD_USER_INPUT');

await queue.close();
await client.end();
console.log(
  ['graphql', '@pothos/core', '@pothos/plugin-relay', 'drizzle-orm', '@opentelemetry/api', 'postgres']
    .map((name) => `${name} ${versionOf(name)}`)
    .join(', '),
);
