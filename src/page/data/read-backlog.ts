import type { Route } from '../route.js';
import { joinPages, query } from './api.js';
import { BacklogDocument, JobsDocument, MoreQueuedJobsDocument } from './operations.generated.js';
import type { Backlog, BacklogJob, Connection } from './replies.js';

const PAGE = 50;
const LARGEST_PAGE = 500;

/** A job that has started since the last read, and the place that its row had. */
export interface Departure {
  job: BacklogJob;
  index: number;
}

export interface BacklogView extends Omit<Backlog, 'queuedJobs'> {
  /** Jobs that were found by their ids may be in any state. */
  queuedJobs: Connection<BacklogJob>;
  departures: Departure[];
  /** What Find by ID was given and did not find. */
  missing: string[];
}

export function filterOf({ search, priority, agent, workflow }: Route): object {
  return { search, priorities: priority && [priority.toUpperCase()], agent, workflowId: workflow };
}

/** " 12, #13 ,,abc" as 12, 13 and abc. */
function splitIds(typed: string): string[] {
  return [...new Set(typed.split(/[\s,;#]+/).filter(Boolean))];
}

async function findJobs(jobIds: string[], signal: AbortSignal): Promise<(BacklogJob | null)[]> {
  const batches = Array.from({ length: Math.ceil(jobIds.length / LARGEST_PAGE) }, (_, batch) =>
    query(JobsDocument, { jobIds: jobIds.slice(batch * LARGEST_PAGE, (batch + 1) * LARGEST_PAGE) }, signal),
  );
  return (await Promise.all(batches)).flatMap(({ jobs }) => jobs);
}

export async function readMore(
  route: Route,
  loaded: Connection<BacklogJob>,
  signal: AbortSignal,
  wanted: number = PAGE,
): Promise<Connection<BacklogJob>> {
  const variables = {
    filter: filterOf(route),
    first: Math.min(wanted, LARGEST_PAGE),
    after: loaded.pageInfo.endCursor,
  };
  return joinPages(loaded, (await query(MoreQueuedJobsDocument, variables, signal)).queuedJobs);
}

/** A row also leaves the list when it is cancelled or pushed down, so the attempts say whether it started. */
async function departuresOf(before: BacklogJob[], now: BacklogJob[], signal: AbortSignal): Promise<Departure[]> {
  const listed = new Set(now.map(({ jobId }) => jobId));
  const gone = before.map((job, index) => ({ job, index })).filter(({ job }) => !listed.has(job.jobId));
  const current = await findJobs(
    gone.map(({ job }) => job.jobId),
    signal,
  );
  return gone.filter(({ job }, index) => (current[index]?.attempts ?? 0) > job.attempts);
}

/** Reads as many rows as are shown already, so that a refresh never folds the list up. */
export async function readBacklog(
  route: Route,
  signal: AbortSignal,
  shown: BacklogView | undefined,
): Promise<BacklogView> {
  const before = shown?.queuedJobs.nodes ?? [];
  const ids = splitIds(route.ids ?? '');
  const wanted = ids.length > 0 ? 0 : Math.max(PAGE, before.length);
  const variables = {
    filter: filterOf(route),
    first: Math.min(wanted, LARGEST_PAGE),
    workflowId: route.workflow,
    hasWorkflow: !!route.workflow,
  };
  const [backlog, found] = await Promise.all([query(BacklogDocument, variables, signal), findJobs(ids, signal)]);

  if (ids.length > 0) {
    const nodes = [...new Map(found.filter((job) => job !== null).map((job) => [job.jobId, job])).values()];
    const queuedJobs = { nodes, totalCount: nodes.length, pageInfo: { hasNextPage: false, endCursor: null } };
    return { ...backlog, queuedJobs, departures: [], missing: ids.filter((_, index) => !found[index]) };
  }

  let queuedJobs: Connection<BacklogJob> = backlog.queuedJobs;
  while (queuedJobs.nodes.length < wanted && queuedJobs.pageInfo.hasNextPage) {
    queuedJobs = await readMore(route, queuedJobs, signal, wanted - queuedJobs.nodes.length);
  }
  return { ...backlog, queuedJobs, departures: await departuresOf(before, queuedJobs.nodes, signal), missing: [] };
}
