import type { JobState, StoredJob } from '../model/job.js';
import type { AnyFilter } from '../validation/filters.js';
import { deadJobsIn } from './dead-jobs.js';
import { finishedJobsIn } from './finished-jobs.js';
import { jobsWithPayloads } from './jobs.js';
import type { ListedJob } from './listed-job.js';
import { processingJobsIn } from './processing-jobs.js';
import { queuedJobsIn } from './queued-jobs.js';
import type { Scope } from './scope.js';
import type { ListRead, Position } from './window.js';

/** A page of the largest payloads still fits in memory. */
const PAGE_SIZE = 100;

const LISTS: Record<JobState, [ListRead<ListedJob>, AnyFilter]> = {
  queued: [queuedJobsIn, {}],
  processing: [processingJobsIn, {}],
  dead: [deadJobsIn, {}],
  completed: [finishedJobsIn, { outcome: 'COMPLETED' }],
  cancelled: [finishedJobsIn, { outcome: 'CANCELLED' }],
};

/** Walks a list by key and holds nothing open between pages, so the caller may take its time and change the jobs. */
export async function* listJobs(scope: Scope, state: JobState, filter: AnyFilter): AsyncGenerator<StoredJob, void> {
  const [readList, ofState] = LISTS[state];
  let from: Position | undefined;
  do {
    const page = await readList(scope, { ...filter, ...ofState }, { isBackwards: false, from, limit: PAGE_SIZE });
    const jobs = await jobsWithPayloads(
      scope,
      page.map(({ jobId }) => jobId),
    );
    yield* jobs.filter((job) => job.state === state);
    from = page[PAGE_SIZE - 1];
  } while (from);
}
