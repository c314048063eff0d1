import { absolute, currentRoute } from '../route.js';
import { config } from './config.js';
import type { TypedDocumentString } from './operations.generated.js';
import type { WorkQueueOf } from './replies.js';

const TIMEOUT_MS = 30_000;

/** After 'unknown', the server may have done what it was asked. After the others it has not. */
type Failure = 'signedOut' | 'forbidden' | 'refused' | 'unknown';

export class RequestError extends Error {
  readonly failure: Failure;

  constructor(failure: Failure, message: string) {
    super(message);
    this.failure = failure;
  }
}

interface GraphQLError {
  message: string;
  path?: (string | number)[];
  extensions?: { code?: string };
}

interface Reply {
  data?: { workQueue: unknown };
  errors?: GraphQLError[];
  changed?: number;
  error?: unknown;
}

const signedOut = (): RequestError => new RequestError('signedOut', 'You are signed out. Reload the page to sign in.');

export async function post(url: string, body: object, signal?: AbortSignal): Promise<[Response, Reply]> {
  const response = await fetch(absolute(url), {
    method: 'POST',
    headers: { ...config.headers, 'content-type': 'application/json', accept: 'application/json' },
    body: JSON.stringify(body),
    // A host that redirects a request leads it to its sign-in page.
    redirect: 'manual',
    signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
  }).catch(() => {
    throw new RequestError('unknown', 'The server did not answer.');
  });
  if (response.type === 'opaqueredirect' || response.status === 401) throw signedOut();
  return [response, Object(await response.json().catch(() => null))];
}

/** For a reply that is not the one expected. Only a 4xx status says that nothing was done. */
export function unexpected({ status }: Response, { error }: Reply): RequestError {
  const fallback =
    status === 403
      ? 'The server refused (HTTP 403). If your sign-in has changed, reload the page.'
      : `The server gave an unexpected answer (HTTP ${status}).`;
  return new RequestError(
    status >= 400 && status < 500 ? 'refused' : 'unknown',
    typeof error === 'string' ? error : fallback,
  );
}

function errorOf({ message, extensions }: GraphQLError): RequestError {
  if (extensions?.code === 'UNAUTHENTICATED') return signedOut();
  return new RequestError(extensions?.code === 'FORBIDDEN' ? 'forbidden' : 'refused', message);
}

/** Any error fails the read, except one in looking up incidents. A job's incident is then marked as unavailable. */
export async function request<Data extends { workQueue: unknown }, Variables>(
  operation: TypedDocumentString<Data, Variables>,
  variables: NoInfer<Variables>,
  signal?: AbortSignal,
): Promise<Data & { workQueue: WorkQueueOf<Data> }> {
  const body = { query: operation.toString(), variables: { workspaceId: currentRoute().workspace, ...variables } };
  const [response, reply] = await post(config.graphqlUrl, body, signal);
  for (const error of reply.errors ?? []) {
    const path = error.path ?? [];
    const depth = path.findIndex((key) => key === 'incident' || key === 'incidents');
    const parent =
      depth > 0 && path.slice(0, depth).reduce((above: object | undefined, key) => Object(above)[key], reply.data);
    if (!parent) throw errorOf(error);
    if (path[depth] === 'incident') Object.assign(parent, { incident: 'unavailable' });
  }
  if (!reply.data?.workQueue) throw unexpected(response, reply);
  return reply.data as Data & { workQueue: WorkQueueOf<Data> };
}

/** The same for an operation that reads only `workQueue`. */
export async function query<Data extends { workQueue: unknown }, Variables>(
  operation: TypedDocumentString<Data, Variables>,
  variables: NoInfer<Variables>,
  signal?: AbortSignal,
): Promise<WorkQueueOf<Data>> {
  return (await request(operation, variables, signal)).workQueue;
}
