import express from 'express';
import Fastify from 'fastify';
import { serverAudits } from 'graphql-http';
import { createWorkQueueHandler, createWorkQueuePage } from 'workqueue';
import { afterTest } from '../support/cleanup.ts';
import { listen } from '../support/listen.ts';
import { HOME, post, startHost } from '../support/platform.ts';

const QUERY = '{ workQueue { totals { queued } } }';
const handlerOn = ({ queue }, options) =>
  createWorkQueueHandler({ queue, viewer: () => ({ workspaceId: HOME }), loadIncidents: () => [], ...options });

const MOUNTS = {
  'node:http': (handler, page) =>
    listen((request, response) => (request.url.startsWith('/api/') ? handler : page)(request, response)),
  Express: (handler, page) => listen(express().use('/api/queue', handler).get('/admin/queue', page)),
  'Express behind its JSON parser': (handler, page) =>
    listen(express().use(express.json()).use('/api/queue', handler).use('/admin/queue', page)),
  Fastify(handler, page) {
    const app = Fastify({ forceCloseConnections: true });
    afterTest(() => app.close());
    app.route({
      url: '/api/queue',
      method: ['GET', 'POST', 'OPTIONS'],
      handler: (request, reply) => handler.handleNodeRequestAndResponse(request, reply),
    });
    app.get('/admin/queue', (request, reply) => page(request.raw, reply.hijack().raw));
    return app.listen({ host: '127.0.0.1', port: 0 });
  },
};

test.each(Object.keys(MOUNTS))('the handler and the page work mounted in %s', async (name) => {
  const host = await startHost();
  await host.enqueue();
  const viewer = (request) => ({ workspaceId: request.headers.get('x-workspace') });
  const origin = await MOUNTS[name](
    handlerOn(host, { path: '/api/queue', viewer }),
    createWorkQueuePage({ graphqlUrl: '/api/queue' }),
  );

  const overHttp = { fetch: (_, request) => fetch(`${origin}/api/queue`, request) };
  expect(await post(overHttp, QUERY, undefined, { 'x-workspace': HOME })).toEqual({
    data: { workQueue: { totals: { queued: 1 } } },
  });
  const chunked = {
    fetch: (_, request) => overHttp.fetch(_, { ...request, body: new Blob([request.body]).stream(), duplex: 'half' }),
  };
  expect(await post(chunked, '{ __typename }')).toEqual({ data: { __typename: 'Query' } });
  expect(await (await fetch(`${origin}/admin/queue?tab=health`)).text()).toContain('{"graphqlUrl":"/api/queue"}');
});

test('the handler passes every audit of the GraphQL over HTTP specification', async () => {
  const url = `${await listen((await startHost()).handler)}/graphql`;
  const results = [];
  for (const audit of serverAudits({ url })) results.push(await audit.fn());

  expect(results.length).toBeGreaterThan(50);
  expect(results.filter(({ status }) => status !== 'ok').map(({ name, reason }) => `${name}: ${reason}`)).toEqual([]);
});

test('each operation of a document is run by its own name, and wrong variables are explained', async () => {
  const { handler, request } = await startHost();
  const query = 'query A { workQueue { workspaceId } } query B { workQueue { agents } }';
  const run = async (name) =>
    JSON.parse(
      await (
        await handler.fetch(`http://localhost/graphql?${new URLSearchParams({ query, operationName: name })}`)
      ).text(),
    );

  expect([await run('A'), await run('B')]).toEqual([
    { data: { workQueue: { workspaceId: HOME } } },
    { data: { workQueue: { agents: [] } } },
  ]);
  expect((await run('C')).errors).toHaveLength(1);
  const filtered =
    'query ($filter: QueuedJobFilter, $first: Int) { workQueue { queuedJobs(filter: $filter, first: $first) { totalCount } } }';
  for (const [variables, message] of [
    [{ first: 'ten' }, '$first'],
    [{ first: 2 ** 40 }, '$first'],
    [{ filter: { priorities: ['TOP'] } }, 'TOP'],
    [{ filter: { typo: 1 } }, 'typo'],
    [{ filter: { search: '\0' } }, 'NUL'],
  ]) {
    expect((await request(filtered, variables)).errors).toMatchObject([{ message: expect.stringContaining(message) }]);
  }
  for (const operation of ['mutation', 'subscription'])
    expect((await request(`${operation} { workQueue { id } }`)).errors[0].message).toContain(operation);
});

test('text in a query stays text', async () => {
  const host = await startHost();
  const texts = [
    '`$' + '{process.exit(1)}`',
    '"); throw 1; ("',
    "'; DROP SCHEMA workqueue; --",
    '\\',
    '\u2028*/',
    '$&',
  ];
  await host.enqueueMany(texts.map((workflowId) => ({ workflowId })));

  for (const text of texts) {
    const literal = JSON.stringify(text);
    const query = `query ($id: String = ${literal}) { workQueue {
      a: queuedJobs(filter: { workflowId: ${literal} }) { nodes { workflowId } } b: queuedJobs(filter: { workflowId: $id }) { totalCount } } }`;
    expect(await host.request(query)).toEqual({
      data: { workQueue: { a: { nodes: [{ workflowId: text }] }, b: { totalCount: 1 } } },
    });
  }
});

test('other origins may read replies only when they are listed', async () => {
  const host = await startHost();
  const allowed = async (options, origin) => {
    const response = await handlerOn(host, options).fetch(`http://localhost/graphql?query=${QUERY}`, {
      headers: { origin },
    });
    expect(response.headers.get('cache-control')).toBe('no-store');
    return response.headers.get('access-control-allow-origin');
  };
  const listed = { allowedOrigins: ['https://App.example.com/'] };

  expect(await allowed({}, 'https://app.example.com')).toBeNull();
  expect(await allowed(listed, 'https://app.example.com')).toBe('https://app.example.com');
  expect(await allowed(listed, 'https://elsewhere.example.com')).toBeNull();
  expect(() => handlerOn(host, { allowedOrigins: ['*'] })).toThrow('"allowedOrigins[0]" must be an origin');
});

test.each([0, 1, 2])('with %d allowed origins, no other gets a CORS header, and caches are told', async (count) => {
  const allowedOrigins = ['https://a.example.com', 'https://b.example.com'].slice(0, count);
  const handler = handlerOn(await startHost(), { allowedOrigins });
  const preflight = { 'access-control-request-method': 'POST', 'access-control-request-headers': 'x-csrf' };
  const unlisted = ['null', '', 'https://c.example.com', 'http://a.example.com', 'https://a.example.com.example.org'];

  for (const origin of [...allowedOrigins, ...unlisted]) {
    for (const [method, search] of [
      ['GET', `?query=${QUERY}`],
      ['GET', '?query={'],
      ['OPTIONS', ''],
      ['PUT', ''],
    ]) {
      const { headers } = await handler.fetch(`http://localhost/graphql${search}`, {
        method,
        headers: { origin, ...preflight },
      });
      const cors = Object.fromEntries([...headers].filter(([name]) => /^access-control/i.test(name)));
      expect(headers.get('vary')).toContain('Origin');
      if (unlisted.includes(origin)) expect(cors).toEqual({});
      else expect(headers.get('access-control-allow-origin')).toBe(origin);
    }
  }
});

test('no address answers as a health check', async () => {
  const origin = await listen((await startHost()).handler);
  for (const path of ['/health', '/graphql/health', '/any/thing/health', '/other?next=/health', '/%0A']) {
    expect([path, (await fetch(origin + path)).status]).toEqual([path, 404]);
  }
  expect(await (await fetch(`${origin}/graphql?query={__typename}&next=/health`)).text()).toContain('Query');
});

test("variables that are not JSON are the client's mistake, in an address and in a form", async () => {
  const host = await startHost();
  const params = 'query={__typename}&variables={oops';
  const form = { method: 'POST', headers: { 'content-type': 'application/x-www-form-urlencoded' }, body: params };
  for (const request of [[`http://localhost/graphql?${params}`], ['http://localhost/graphql', form]]) {
    const response = await host.handler.fetch(...request);
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining('must be JSON')]);
  }
  expect(host.logs).toEqual([]);
});

test('a way of handling errors that the handler lacks is refused, and never ignored', async () => {
  const { handler } = await startHost();
  const ask = async (onError) => {
    const response = await handler.fetch(`http://localhost/graphql?query={__typename}&onError=${onError}`);
    return [response.status, await response.text()];
  };

  expect(await ask('PROPAGATE')).toEqual([200, '{"data":{"__typename":"Query"}}']);
  expect(await ask('HALT')).toEqual([400, expect.stringContaining('onError')]);
  expect(await ask('NULL')).toEqual([400, expect.stringContaining('onError')]);
});

test('the viewer and the incident loader have no default, and GraphiQL and uploads are off', async () => {
  const host = await startHost();
  expect(() => createWorkQueueHandler({ queue: host.queue, loadIncidents: () => [] })).toThrow('"viewer" is required');
  expect(() => createWorkQueueHandler({ queue: host.queue, viewer: () => null })).toThrow(
    '"loadIncidents" is required',
  );

  const url = `${await listen(host.handler)}/graphql`;
  expect((await fetch(url, { headers: { accept: 'text/html' } })).headers.get('content-type') ?? '').not.toContain(
    'html',
  );
  const upload = new FormData();
  upload.set('operations', JSON.stringify({ query: QUERY }));
  expect((await fetch(url, { method: 'POST', body: upload })).status).toBe(415);
});

test("the page's handler only reads, and its options stay text", async () => {
  const origin = await listen(createWorkQueuePage({ actionsUrl: '/a?</script>' }));
  const response = await fetch(origin);

  expect(await response.text()).toContain('/a?\\u003c/script>');
  expect((await fetch(origin, { headers: { 'if-none-match': response.headers.get('etag') } })).status).toBe(304);
  expect((await fetch(origin, { method: 'POST' })).status).toBe(405);
  expect(() => createWorkQueuePage({ graphqlUrl: 'https://example.com/graphql' })).toThrow(
    'must be a path on the same origin',
  );
});
