import { currentRoute } from '../route.js';
import type { TypedDocumentString } from './operations.generated.js';
import type { Connection, Priority, WorkQueueOf } from './replies.js';

const config: { graphqlUrl: string; actionsUrl?: string } = JSON.parse(
  document.getElementById('config')?.textContent ?? '',
);

export const hasActions: boolean = config.actionsUrl !== undefined;

const TIMEOUT_MS = 30_000;

interface Reply {
  data?: { workQueue: unknown };
  errors?: { message: string; path?: (string | number)[] }[];
  changed?: number;
  error?: string;
}

async function post(url: string, body: object, signal?: AbortSignal): Promise<[Response, Reply]> {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json' },
    body: JSON.stringify(body),
    signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
  }).catch(() => {
    throw new Error('The server did not answer.');
  });
  return [response, Object(await response.json().catch(() => null))];
}

function unexpected({ status }: Response): string {
  return `The server gave an unexpected answer (HTTP ${status}).`;
}

/** Any error fails the read, except that an incident which could not be looked up is marked as such. */
export async function query<Data extends { workQueue: unknown }, Variables>(
  operation: TypedDocumentString<Data, Variables>,
  variables: NoInfer<Variables>,
  signal?: AbortSignal,
): Promise<WorkQueueOf<Data>> {
  const body = { query: operation.toString(), variables: { workspaceId: currentRoute().workspace, ...variables } };
  const [response, { data, errors = [] }] = await post(config.graphqlUrl, body, signal);
  for (const { message, path = [] } of errors) {
    const depth = path.indexOf('incident');
    const job =
      depth > 0 && path.slice(0, depth).reduce((parent: object | undefined, key) => Object(parent)[key], data);
    if (!job) throw new Error(message);
    Object.assign(job, { incident: 'unavailable' });
  }
  if (!data?.workQueue) throw new Error(unexpected(response));
  return data.workQueue as WorkQueueOf<Data>;
}

/** Adds the next page. A job that moved between the two reads is listed once. */
export function joinPages<Node extends { jobId: string }>(
  loaded: Connection<Node>,
  next: Connection<Node>,
): Connection<Node> {
  const known = new Set(loaded.nodes.map(({ jobId }) => jobId));
  return { ...next, nodes: [...loaded.nodes, ...next.nodes.filter(({ jobId }) => !known.has(jobId))] };
}

export interface Action {
  action: 'promote' | 'demote' | 'cancel' | 'resume';
  jobIds: string[];
  to?: Priority | undefined;
}

/** Asks the host's own route, and gives the number of jobs that it changed. */
export async function act(workspaceId: string, action: Action): Promise<number> {
  const [response, { changed, error }] = await post(config.actionsUrl as string, { workspaceId, ...action });
  if (!response.ok || typeof changed !== 'number')
    throw new Error(typeof error === 'string' ? error : unexpected(response));
  return changed;
}
