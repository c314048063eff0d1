import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { createWorkQueueHandler, createWorkQueuePage, InputError, type WorkQueue } from '../index.js';
import { ACTIONS, actionsRoute } from './actions-route.js';
import { Refusal } from './http.js';
import { incidentRoute } from './incident-route.js';
import { type Db, findIncidents } from './incidents.js';
import type { Payloads } from './jobs.js';
import { WORKSPACES } from './sample-data.js';

/** The demo has no sign-in: everyone belongs to the first workspace, and is staff. */
const [HOME] = WORKSPACES;
const mayUse = (workspaceId: unknown): boolean => WORKSPACES.some((each) => each === workspaceId);

export function createRoutes(db: Db, queue: WorkQueue<Payloads>): RequestListener {
  const page = createWorkQueuePage({ actionsUrl: '/actions', actions: ACTIONS });
  const graphql = createWorkQueueHandler({
    queue,
    viewer: () => ({ workspaceId: HOME, mayReadAll: true }),
    loadIncidents: async (workspaceId, ids) =>
      (await findIncidents(db, workspaceId, ids)).map(({ id, title }) => ({
        id,
        title,
        url: `/incidents/${id}${workspaceId === HOME ? '' : `?workspace=${workspaceId}`}`,
      })),
    graphiql: true,
  });

  async function query(source: string, variables: object): Promise<unknown> {
    const body = JSON.stringify({ query: source, variables });
    const response = await graphql.fetch('http://localhost/graphql', {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
    const { data, errors } = await response.json();
    if (data?.workQueue) return data;
    const [{ message, extensions }] = errors;
    throw new Refusal(extensions?.code === 'BAD_USER_INPUT' ? 400 : 503, message);
  }

  async function route(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const { pathname, searchParams } = new URL(`http://localhost${request.url}`);
    if (pathname === '/') return page(request, response);
    if (pathname === '/graphql') return graphql(request, response);
    if (pathname === '/actions') return actionsRoute(queue, mayUse, request, response);
    const id = /^\/incidents\/([\w-]+)$/.exec(pathname)?.[1];
    const workspaceId = searchParams.get('workspace') ?? HOME;
    if (!id || !mayUse(workspaceId)) throw new Refusal(404, 'There is no such page.');
    return incidentRoute({ db, queue, query }, { workspaceId, id }, request, response);
  }

  return (request, response) => {
    route(request, response).catch((error) => {
      const status = error instanceof Refusal ? error.status : error instanceof InputError ? 400 : 500;
      if (status === 500) console.error(error);
      response
        .writeHead(status, { 'content-type': 'text/plain; charset=utf-8' })
        .end(status === 500 ? 'Something went wrong.' : error.message);
    });
  };
}
