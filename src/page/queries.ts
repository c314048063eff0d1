// Every operation that the page sends, each with the shape of its reply.

export type Priority = 'CRITICAL' | 'HIGH' | 'NORMAL' | 'LOW';
export type WaitReason = 'BACKING_OFF' | 'SCHEDULED' | 'NO_WORKER' | 'DRAINING' | 'AT_CAPACITY' | 'READY';
export type HealthStatus = 'NO_WORKERS' | 'FALLING_BEHIND' | 'NEEDS_ATTENTION' | 'CATCHING_UP' | 'HEALTHY';

/** "unavailable" stands in for an incident whose lookup failed. */
export type Incident = { title: string; url: string | null } | 'unavailable' | null;

export interface Connection<Node> {
  totalCount: number;
  nodes: Node[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

/** An operation's text, tagged with the type of its `workQueue`. */
export type Operation<Reply> = string & { reply?: Reply };

function operation<Reply>(name: string, variables: string, fields: string): Operation<Reply> {
  return `query ${name}($workspaceId: String ${variables}) { workQueue(workspaceId: $workspaceId) { ${fields} } }`;
}

const page = (fields: string): string => `{ totalCount nodes { ${fields} } pageInfo { hasNextPage endCursor } }`;

export interface Job {
  jobId: string;
  type: string;
  description: string | null;
  attempts: number;
  incident: Incident;
}
const JOB = 'jobId type description attempts incident { title url }';

export interface DeadJob extends Job {
  lastError: string | null;
  failedAt: string;
  retry: { requestedBy: string; job: { __typename: string; outcome?: string } | null } | null;
}
const DEAD_JOBS = `deadJobs(first: 50, after: $after, filter: $filter) ${page(
  `${JOB} lastError(maxLength: 4000) failedAt retry { requestedBy job { __typename ... on FinishedJob { outcome } } }`,
)}`;

export interface Summary {
  type: string;
  queued: number;
  processing: number;
  dead: number;
  oldestWaitingSeconds: number | null;
  health: { status: HealthStatus; reason: string; drainSeconds: number | null };
  activity: { completed: number; failedAttempts: number }[];
}

export interface Cause {
  signature: string;
  type: string;
  pattern: string;
  jobCount: number;
  incidentCount: number;
}

interface Read {
  workspaceId: string;
  asOf: string;
}

export interface Overview extends Read {
  summaries: Summary[];
  failureGroups: Cause[];
  deadJobs: Connection<DeadJob>;
}

export const OVERVIEW: Operation<Overview> = operation(
  'Overview',
  '$after: String, $filter: DeadJobFilter, $type: String',
  `workspaceId asOf
  summaries { type queued processing dead oldestWaitingSeconds health { status reason drainSeconds } activity { completed failedAttempts } }
  failureGroups(type: $type) { signature type pattern jobCount incidentCount } ${DEAD_JOBS}`,
);

export const MORE_DEAD_JOBS: Operation<Pick<Overview, 'deadJobs'>> = operation(
  'MoreDeadJobs',
  '$after: String, $filter: DeadJobFilter',
  DEAD_JOBS,
);

/** A queued job or, when it was found by its id, one in any state. */
export interface BacklogJob extends Job {
  __typename: string;
  priority: Priority;
  agent: string | null;
  workflowId: string | null;
  runAt?: string;
  waitReason?: WaitReason;
  outcome?: string;
}
const BACKLOG_JOB = `__typename ${JOB} priority agent workflowId ... on QueuedJob { runAt waitReason }`;
const QUEUED_JOBS = `queuedJobs(first: $first, after: $after, filter: $filter) ${page(BACKLOG_JOB)}`;
const QUEUED_VARIABLES = '$first: Int, $after: String, $filter: QueuedJobFilter';

export interface Backlog extends Read {
  totals: { processing: number; capacity: number; availableSlots: number; queued: number };
  agents: string[];
  queuedJobs: Connection<BacklogJob>;
  workflowQueued?: { totalCount: number };
  workflowRetrying?: { totalCount: number };
}

export const BACKLOG: Operation<Backlog> = operation(
  'Backlog',
  `${QUEUED_VARIABLES}, $workflowId: String, $hasWorkflow: Boolean!`,
  `workspaceId asOf totals { processing capacity availableSlots queued } agents ${QUEUED_JOBS}
  workflowQueued: queuedJobs(filter: { workflowId: $workflowId, awaitingRetry: false }) @include(if: $hasWorkflow) { totalCount }
  workflowRetrying: queuedJobs(filter: { workflowId: $workflowId, awaitingRetry: true }) @include(if: $hasWorkflow) { totalCount }`,
);

export const MORE_QUEUED_JOBS: Operation<Pick<Backlog, 'queuedJobs'>> = operation(
  'MoreQueuedJobs',
  QUEUED_VARIABLES,
  QUEUED_JOBS,
);

export const JOBS: Operation<{ jobs: (BacklogJob | null)[] }> = operation(
  'Jobs',
  '$jobIds: [String!]!',
  `jobs(jobIds: $jobIds) { ${BACKLOG_JOB} ... on FinishedJob { outcome } }`,
);

export const ALL_JOB_IDS: Operation<{ queuedJobs: { allJobIds: string[] } }> = operation(
  'AllJobIds',
  '$filter: QueuedJobFilter',
  'queuedJobs(filter: $filter) { allJobIds }',
);

export interface ActiveJob extends Job {
  startedAt: string;
  runningSeconds: number;
  worker: { agent: string } | null;
}
const ACTIVE = `active: processingJobs(after: $after) ${page(`${JOB} startedAt runningSeconds worker { agent }`)}`;

export interface RetryingJob extends Job {
  lastError: string | null;
  runAt: string;
  attemptsRemaining: number;
}
const RETRYING = `retrying: queuedJobs(after: $after, filter: { awaitingRetry: true }) ${page(
  `${JOB} lastError(maxLength: 4000) runAt attemptsRemaining`,
)}`;

export interface Worker {
  workerId: string;
  agent: string;
  types: string[];
  capacity: number;
  draining: boolean;
  startedAt: string;
  lastSeenAt: string;
}

export interface Health extends Read {
  totals: {
    processing: number;
    capacity: number;
    queued: number;
    awaitingRetry: number;
    dead: number;
    oldestWaitingSeconds: number | null;
    latency: { p50Seconds: number; p95Seconds: number } | null;
  };
  workers: Worker[];
  active: Connection<ActiveJob>;
  retrying: Connection<RetryingJob>;
}

export const HEALTH: Operation<Health> = operation(
  'Health',
  '$after: String',
  `workspaceId asOf totals { processing capacity queued awaitingRetry dead oldestWaitingSeconds latency { p50Seconds p95Seconds } }
  workers { workerId agent types capacity draining startedAt lastSeenAt } ${ACTIVE} ${RETRYING}`,
);

export const MORE_ACTIVE: Operation<Pick<Health, 'active'>> = operation('MoreActive', '$after: String', ACTIVE);
export const MORE_RETRYING: Operation<Pick<Health, 'retrying'>> = operation('MoreRetrying', '$after: String', RETRYING);
