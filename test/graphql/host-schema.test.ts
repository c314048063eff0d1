import SchemaBuilder from '@pothos/core';
import RelayPlugin from '@pothos/plugin-relay';
import ScopeAuthPlugin from '@pothos/plugin-scope-auth';
import { sql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/postgres-js';
import { graphql, printType } from 'graphql';
import { addWorkQueue } from 'workqueue';
import { HOME, startHost } from '../support/platform.ts';
import { servedSchema } from '../support/schema.ts';
import { times } from '../support/waiting.ts';

const INCIDENTS = [
  { key: 'inc-1', tenant: HOME, name: 'Checkout is slow' },
  { key: 'inc-1', tenant: 'other', name: 'Theirs' },
];

const SCALARS = {
  'for Dates': (date) => date.toISOString(),
  'for strings': (text) => text.trim(),
  'that takes anything': String,
};

function buildHost(queue, { options, isNode, scalar, isScalarFirst, load, fieldOptions } = {}) {
  const builder = new SchemaBuilder({ plugins: [RelayPlugin], ...options });
  const addScalar = () => scalar && builder.scalarType('DateTime', { serialize: SCALARS[scalar] });
  const type = builder.objectRef('Ticket');
  const fields = (t) => ({ name: t.exposeString('name') });
  if (isNode) builder.node(type, { id: { resolve: ({ key }) => key }, loadOne: () => INCIDENTS[0], fields });
  else type.implement({ fields });

  if (isScalarFirst) addScalar();
  addWorkQueue(builder, {
    queue,
    fieldOptions,
    viewer: async ({ user }) => user && { workspaceId: user.tenant, mayReadAll: user.isStaff },
    incident: {
      type,
      load: load ?? ((tenant) => INCIDENTS.filter((each) => each.tenant === tenant)),
      idOf: ({ key }) => key,
      workspaceOf: ({ tenant }) => tenant,
    },
  });
  if (!isScalarFirst) addScalar();
  builder.queryType({
    fields: (t) => ({
      tickets: t.field({ type: [type], nullable: { list: true, items: true }, resolve: () => INCIDENTS }),
    }),
  });

  const schema = builder.toSchema();
  const run = async (source, user = { tenant: HOME }) =>
    JSON.parse(JSON.stringify(await graphql({ schema, source, contextValue: { user } })));
  return { schema, run };
}

const HOSTS = {
  'the defaults and no DateTime': {},
  'non-null fields and required arguments by default': {
    options: { defaultFieldNullability: false, defaultInputFieldRequiredness: true },
  },
  'scope-auth': { options: { plugins: [ScopeAuthPlugin, RelayPlugin], scopeAuth: { authScopes: () => ({}) } } },
  'an Incident that is a node, and unbranded nodes': {
    isNode: true,
    options: { relay: { brandLoadedObjects: false } },
  },
  'an earlier DateTime for Dates': { scalar: 'for Dates', isScalarFirst: true },
  'a later DateTime for Dates': { scalar: 'for Dates' },
  'a later DateTime for strings': { scalar: 'for strings' },
  'a later DateTime that takes anything': { scalar: 'that takes anything' },
};

const signature = (type) =>
  printType(type)
    .replace(/"""[\s\S]*?"""/g, '')
    .replaceAll('Ticket', 'Incident')
    .match(/[\w!=[\]]+/g)
    .sort();

test.each(Object.keys(HOSTS))('a host with %s gets the same types and answers', async (name) => {
  const host = await startHost();
  const [jobId] = await host.runUntilDead([{ incidentId: 'inc-1' }]);
  const { schema, run } = buildHost(host.queue, HOSTS[name]);

  const ours = Object.values(servedSchema().getTypeMap()).filter((type) => !/^(__|Query$|Incident$)/.test(type.name));
  for (const type of ours) expect(signature(schema.getType(type.name))).toEqual(signature(type));

  const reply = await run(
    '{ workQueue { deadJobs { nodes { id failedAt incident { name deadJobs { totalCount } } } } } }',
  );
  const node = {
    failedAt: expect.stringMatching(/^\d{4}-.*\.\d{3}Z$/),
    incident: { name: 'Checkout is slow', deadJobs: { totalCount: 1 } },
  };
  expect(reply).toMatchObject({ data: { workQueue: { deadJobs: { nodes: [node] } } } });
  const refetch = `{ node(id: "${reply.data.workQueue.deadJobs.nodes[0].id}") { ... on DeadJob { jobId } } }`;
  expect(await run(refetch)).toEqual({ data: { node: { jobId } } });
  const { id } = reply.data.workQueue.deadJobs.nodes[0];
  expect(await run(`{ nodes(ids: ["${id}", "${id}"]) { id } a: node(id: "${id}") { id } }`)).toEqual({
    data: { nodes: [{ id }, { id }], a: { id } },
  });
  expect(await run(refetch, { tenant: 'other' })).toEqual({ data: { node: null } });
});

test("deadJobs checks the workspace of an incident that the host's own fields reached", async () => {
  const host = await startHost();
  await host.runUntilDead([{ incidentId: 'inc-1' }, { incidentId: 'inc-1', workspaceId: 'other' }]);
  const { run } = buildHost(host.queue);
  const query = '{ tickets { deadJobs { totalCount } } }';

  expect(await run(query)).toMatchObject({
    data: { tickets: [{ deadJobs: { totalCount: 1 } }, null] },
    errors: [{ extensions: { code: 'FORBIDDEN' } }],
  });
  expect((await run(query, null)).errors).toMatchObject(times(2, () => ({ extensions: { code: 'UNAUTHENTICATED' } })));
});

test('a loader may return a Drizzle query, which then runs once', async () => {
  const host = await startHost();
  await host.runUntilDead([{ incidentId: 'inc-1' }]);
  await host.sql`CREATE SEQUENCE runs`;
  const load = () =>
    drizzle(host.sql).execute(sql`SELECT 'inc-1' AS key, 'home' AS tenant, nextval('runs')::text AS name`);

  const { data } = await buildHost(host.queue, { load }).run(
    '{ workQueue { deadJobs { nodes { incident { name } } } } }',
  );
  expect(data.workQueue.deadJobs.nodes).toEqual([{ incident: { name: '1' } }]);
});

test('a loader that forgets the workspace leaks nothing', async () => {
  const host = await startHost();
  await host.runUntilDead([{ incidentId: 'inc-1' }]);
  const { run } = buildHost(host.queue, { load: () => INCIDENTS });

  expect(
    (await run('{ workQueue { deadJobs { nodes { incident { name } } } } }')).data.workQueue.deadJobs.nodes,
  ).toEqual([{ incident: { name: 'Checkout is slow' } }]);
});

test("the cycle from dead job to incident to dead jobs is bounded in a host's schema, which has no limits of its own", async () => {
  const host = await startHost();
  await host.runUntilDead(
    times(50, () => ({ incidentId: 'inc-1' })),
    50,
  );
  const cycle = times(10, Number).reduce((inner) => `deadJobs { nodes { incident { ${inner} } } }`, 'name');

  const { errors } = await buildHost(host.queue).run(`{ workQueue { ${cycle} } }`);
  expect(errors[0]).toMatchObject({
    message: expect.stringContaining('limit of 5000 rows'),
    extensions: { code: 'BAD_USER_INPUT' },
  });
  expect(errors.length).toBeLessThanOrEqual(2500);
});

test('a builder without the Relay plugin, and missing options, are refused by name', async () => {
  const { queue } = await startHost();
  expect(() => buildHost(queue, { options: { plugins: [] } })).toThrow('needs the Relay plugin');
  expect(() => addWorkQueue(new SchemaBuilder({}), { queue })).toThrow('addWorkQueue: "viewer" is required.');
  expect(() => buildHost({})).toThrow('"queue" must come from createWorkQueue');
});

test("the host's field options reach each added field, so that scope-auth can guard them apart", async () => {
  const host = await startHost();
  const options = {
    plugins: [ScopeAuthPlugin, RelayPlugin],
    scopeAuth: { authScopes: ({ user }) => ({ role: (role) => role === user.role }) },
  };
  const fieldOptions = Object.fromEntries(
    ['workQueue', 'workQueues', 'deadJobs'].map((role) => [role, { authScopes: { role } }]),
  );
  const { run } = buildHost(host.queue, { options, fieldOptions });
  const query = '{ workQueue { asOf } workQueues { asOf } tickets { deadJobs { totalCount } } }';

  for (const role of Object.keys(fieldOptions)) {
    const { errors } = await run(query, { tenant: HOME, isStaff: true, role });
    expect(new Set(errors.map(({ path }) => path.at(-1)))).toEqual(
      new Set(Object.keys(fieldOptions).filter((field) => field !== role)),
    );
  }
});
