import type { IncidentKey } from './incidents.js';

// What the incident page asks the queue's GraphQL API.

export type Query = (source: string, variables: object) => Promise<unknown>;

/** The workflow of the work that the platform starts for a new incident. Its investigation is the incident's own. */
export function triageOf(incidentId: string): string {
  return incidentId.replace('inc', 'triage');
}

/** How many of the incidents that a cause has hit are named. A link leads to the rest. */
export const NAMED_INCIDENTS: number = 10;

const INCIDENT_JOBS = `query ($workspaceId: String!, $incidentId: String!, $triage: String!, $after: String) {
  workQueue(workspaceId: $workspaceId) {
    queued: queuedJobs(first: 1, filter: { workflowId: $triage, types: "investigation" }) { nodes { jobId } }
    running: processingJobs(first: 1, filter: { workflowId: $triage, types: "investigation" }) { nodes { jobId } }
    finished: finishedJobs(first: 1, filter: { workflowId: $triage, types: "investigation" }) { nodes { jobId outcome } }
    dead: deadJobs(first: 1, filter: { workflowId: $triage, types: "investigation" }) { nodes { ...Dead } }
    deadJobs(after: $after, filter: { incidentId: $incidentId }) {
      totalCount
      pageInfo { hasNextPage endCursor }
      nodes { ...Dead }
    }
  }
}
fragment Dead on DeadJob {
  jobId type description attempts lastError(maxLength: 4000)
  retry { requestedBy job { __typename jobId ... on FinishedJob { outcome } } }
  failureGroup { ...Group related { ...Group } }
}
fragment Group on FailureGroup { signature type retrying jobCount incidentCount incidents(first: ${NAMED_INCIDENTS}) { incidentId title url } }`;

export interface FailureGroup {
  signature: string;
  type: string;
  retrying: boolean;
  jobCount: number;
  incidentCount: number;
  /** Null when they could not be looked up. */
  incidents: { incidentId: string; title: string; url: string }[] | null;
}

export interface DeadJob {
  jobId: string;
  type: string;
  description: string | null;
  attempts: number;
  lastError: string;
  retry: { requestedBy: string; job: { __typename: string; jobId: string; outcome?: string } | null } | null;
  failureGroup: FailureGroup & { related: FailureGroup[] };
}

interface Reply {
  queued: { nodes: { jobId: string }[] };
  running: { nodes: { jobId: string }[] };
  finished: { nodes: { jobId: string; outcome: string }[] };
  dead: { nodes: DeadJob[] };
  deadJobs: { totalCount: number; pageInfo: { hasNextPage: boolean; endCursor: string }; nodes: DeadJob[] };
}

export interface IncidentJobs {
  /** The state of the investigation's newest job. Undefined once that has been pruned. */
  investigation: string | undefined;
  /** One page of them. The first starts with the investigation. */
  deadJobs: DeadJob[];
  deadCount: number;
  /** Where the next page starts, if there is one. */
  nextCursor: string | undefined;
}

/** The queue knows how the investigation stands. A copy of that in the incident would miss a cancel or a completion. */
function investigationIn({ queued, running, finished, dead }: Reply): string | undefined {
  const states = [
    ...queued.nodes.map(({ jobId }) => ({ jobId, state: 'queued' })),
    ...running.nodes.map(({ jobId }) => ({ jobId, state: 'running' })),
    ...finished.nodes.map(({ jobId, outcome }) => ({ jobId, state: outcome.toLowerCase() })),
    ...dead.nodes.map(({ jobId }) => ({ jobId, state: 'degraded' })),
  ];
  return states.sort((a, b) => Number(b.jobId) - Number(a.jobId))[0]?.state;
}

export async function jobsOfIncident(
  query: Query,
  { workspaceId, id }: IncidentKey,
  after: string | null,
): Promise<IncidentJobs> {
  const variables = { workspaceId, incidentId: id, triage: triageOf(id), after };
  const { workQueue } = (await query(INCIDENT_JOBS, variables)) as { workQueue: Reply };
  const { totalCount, pageInfo, nodes } = workQueue.deadJobs;
  const investigations = workQueue.dead.nodes;
  const others = nodes.filter(({ jobId }) => jobId !== investigations[0]?.jobId);
  return {
    investigation: investigationIn(workQueue),
    deadJobs: after ? others : [...investigations, ...others],
    deadCount: totalCount,
    nextCursor: pageInfo.hasNextPage ? pageInfo.endCursor : undefined,
  };
}
