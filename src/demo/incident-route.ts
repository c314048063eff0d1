import type { IncomingMessage, ServerResponse } from 'node:http';
import { RetryRefusedError, type WorkQueue } from '../index.js';
import { Refusal, readOwnPost } from './http.js';
import { jobsOfIncident, type Query } from './incident-jobs.js';
import { incidentView } from './incident-view.js';
import {
  addNote,
  conversationOf,
  type Db,
  findIncidents,
  type IncidentKey,
  recordRetryIfUnchanged,
} from './incidents.js';
import type { Payloads } from './jobs.js';

/** The demo has no sign-in. */
const PERSON = 'Demo user';
const STALE = 'This incident changed after you loaded the page, so nothing was retried. Here is how it stands now.';

export interface IncidentSources {
  db: Db;
  queue: WorkQueue<Payloads>;
  query: Query;
}

async function act({ db, queue }: IncidentSources, key: IncidentKey, form: URLSearchParams): Promise<void> {
  const note = form.get('note')?.replaceAll('\0', '').trim();
  if (note !== undefined) {
    if (note) await addNote(db, key, `${PERSON}: ${note}`);
    return;
  }
  await queue.retry({
    workspaceId: key.workspaceId,
    jobId: form.get('jobId') ?? '',
    requestedBy: PERSON,
    confirm: async (tx, job) => {
      if (job.incidentId !== key.id) throw new Refusal(400, 'That job belongs to another incident.');
      const text = `${PERSON} retried the ${job.type} (job #${job.jobId}).`;
      if (!(await recordRetryIfUnchanged(tx, key, Number(form.get('version')) | 0, text)))
        throw new Refusal(409, STALE);
    },
  });
}

/** The incident's page, and the forms on it. */
export async function incidentRoute(
  sources: IncidentSources,
  key: IncidentKey,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  let refusal: Refusal | undefined;
  if (request.method !== 'GET') {
    const form = new URLSearchParams(await readOwnPost(request));
    try {
      await act(sources, key, form);
      response.writeHead(303, { location: request.url }).end();
      return;
    } catch (error) {
      if (error instanceof RetryRefusedError) refusal = new Refusal(409, error.message);
      else if (error instanceof Refusal) refusal = error;
      else throw error;
    }
  }
  // The version is read first: whatever changes after that makes the page stale, never newer than it claims.
  const [incident] = await findIncidents(sources.db, key.workspaceId, [key.id]);
  if (!incident) throw new Refusal(404, 'There is no such incident.');
  const after = new URL(`http://localhost${request.url}`).searchParams.get('after');
  const jobs = await jobsOfIncident(sources.query, key, after);
  const page = incidentView(incident, jobs, await conversationOf(sources.db, key), refusal?.message);
  response
    .writeHead(refusal?.status ?? 200, {
      'content-type': 'text/html; charset=utf-8',
      'content-security-policy': "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'",
    })
    .end(page);
}
