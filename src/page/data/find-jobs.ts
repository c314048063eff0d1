import { number, stateOf } from '../format.js';
import { query } from './api.js';
import { JobsDocument } from './operations.generated.js';
import { LARGEST_PAGE } from './paging.js';
import type { ListedJob } from './replies.js';

/** More would make an address that servers refuse. */
const MOST_IDS = 500;

/** The ids in " 12, #13 ,,abc" or in a JSON array. */
export function splitIds(typed: string): string[] {
  const ids = [...new Set(typed.split(/[\s,;#"'[\]]+/).filter(Boolean))];
  if (ids.length > MOST_IDS || ids.join().length > 20 * MOST_IDS)
    throw new Error(`Up to ${MOST_IDS} job ids can be looked up at once, and these are ${number(ids.length)}.`);
  return ids;
}

/** The jobs as they are now, in any state and in the order asked. Null for one that is not there. */
export async function findJobs(jobIds: string[], signal?: AbortSignal): Promise<(ListedJob | null)[]> {
  const batches = Array.from({ length: Math.ceil(jobIds.length / LARGEST_PAGE) }, (_, batch) =>
    query(JobsDocument, { jobIds: jobIds.slice(batch * LARGEST_PAGE, (batch + 1) * LARGEST_PAGE) }, signal),
  );
  return (await Promise.all(batches)).flatMap(({ jobs }) => jobs);
}

/** The ids, among these, of the jobs that are still in the state that they are shown in. */
export async function stillInState(shown: ListedJob[], jobIds: string[]): Promise<string[]> {
  const states = new Map(shown.map((job) => [job.jobId, stateOf(job)]));
  const found = await findJobs(jobIds);
  return found.flatMap((job) => (job && stateOf(job) === states.get(job.jobId) ? job.jobId : []));
}

/** Those of the ids that are listed, in their own order. */
export function among(jobIds: Iterable<string>, listed: string[]): string[] {
  const known = new Set(listed);
  return [...jobIds].filter((jobId) => known.has(jobId));
}
