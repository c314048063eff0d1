import { oneOf, type Route } from '../route.js';
import { query } from './api.js';
import { findJobs } from './find-jobs.js';
import {
  BacklogDocument,
  MoreQueuedJobsDocument,
  type QueuedJobFilter,
  QueuedJobIdsDocument,
} from './operations.generated.js';
import { firstRows, type List, readList } from './paging.js';
import { type Backlog, type ListedJob, PRIORITIES } from './replies.js';
import { readSearched, type Searched } from './search.js';
import type { Source } from './use-read.js';

/** A job that has been started since the last read, as it is now, and the row that came after its own. */
export interface Departure {
  job: ListedJob;
  nextId: string | undefined;
}

export interface BacklogView extends Backlog, Searched {
  lists: { jobs: List<ListedJob> };
  filter: QueuedJobFilter;
  departures: Departure[];
}

function filterOf(route: Route): QueuedJobFilter {
  const { type, agent, workflow, cause } = route;
  const priority = oneOf('priority', route, PRIORITIES);
  return {
    types: type ? [type] : undefined,
    priorities: priority && [priority],
    agent,
    workflowId: workflow,
    signature: cause,
  };
}

/** A row also leaves the list when it is cancelled or demoted, so the attempts say whether it started. */
async function departuresOf(before: ListedJob[], now: ListedJob[], signal?: AbortSignal): Promise<Departure[]> {
  const listed = new Set(now.map(({ jobId }) => jobId));
  const gone: Departure[] = [];
  let nextId: string | undefined;
  for (const job of before.toReversed()) {
    if (listed.has(job.jobId)) nextId = job.jobId;
    else gone.push({ job, nextId });
  }
  gone.reverse();
  const current = await findJobs(
    gone.map(({ job }) => job.jobId),
    signal,
  );
  return gone.flatMap(({ job, nextId }, index) => {
    const latest = current[index];
    return latest && latest.attempts > job.attempts ? { job: latest, nextId } : [];
  });
}

export const BACKLOG: Source<BacklogView> = {
  async read(request) {
    const { route, signal, shown, depths } = request;
    const view = await readSearched(request, { hasCauses: true }, async (condition) => {
      const filter = { ...filterOf(route), ...condition };
      const variables = {
        filter,
        first: firstRows(depths.jobs),
        hasWorkflow: route.workflow !== undefined,
        notFailed: { ...filter, awaitingRetry: false },
        retrying: { ...filter, awaitingRetry: true },
        cause: route.cause,
        hasCause: route.cause !== undefined,
      };
      const backlog = await query(BacklogDocument, variables, signal);
      const jobs = await readList<ListedJob>(
        backlog.queuedJobs,
        async (page, signal) => (await query(MoreQueuedJobsDocument, { ...page, filter }, signal)).queuedJobs,
        depths.jobs,
        signal,
      );
      return { ...backlog, filter, lists: { jobs } };
    });
    return { ...view, departures: await departuresOf(shown?.lists.jobs.nodes ?? [], view.lists.jobs.nodes, signal) };
  },
};

export async function queuedJobIds(filter: QueuedJobFilter): Promise<string[]> {
  return (await query(QueuedJobIdsDocument, { filter })).queuedJobs.allJobIds;
}
