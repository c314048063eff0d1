import type { Route } from '../route.js';
import { findJobs, splitIds } from './find-jobs.js';
import { type List, wholeList } from './paging.js';
import type { ListedJob } from './replies.js';

// People search for more than text: a job's id, an incident's id, or the words on a cause's card. The API's `search` is
// plain text, and bulk actions rely on that, so the page tries each meaning in turn.

/** The part of a list's filter that a search stands for. */
export interface Condition {
  search?: string;
  incidentId?: string;
  pattern?: string;
}

/** Jobs that were looked up by their ids, in any state, in place of a list. */
export interface Found {
  jobs: List<ListedJob>;
  missing: string[];
}

export interface Searched {
  condition: Condition;
  found?: Found;
}

const LONGEST_NAME = 255;
const ONLY_IDS = /^[\s,;#]*\d[\d\s,;#]*$/;
/** A list is read with this in place of a search when ids are looked up. It matches nothing. */
const NOTHING = { types: [] };

function conditionsOf({ search, as }: Route, hasCauses: boolean): Condition[] {
  if (!search) return [{}];
  if (as === 'text') return [{ search }];
  const isOneWord = !/[\s<]/.test(search);
  if (isOneWord) return search.length <= LONGEST_NAME ? [{ incidentId: search }, { search }] : [{ search }];
  return hasCauses ? [{ search }, { pattern: search }] : [{ search }];
}

async function lookUp(typed: string, signal?: AbortSignal): Promise<Found> {
  const ids = splitIds(typed);
  const jobs = await findJobs(ids, signal);
  const distinct = new Map(jobs.filter((job) => job !== null).map((job) => [job.jobId, job]));
  return { jobs: wholeList([...distinct.values()]), missing: ids.filter((_, index) => !jobs[index]) };
}

type WithJobs = { lists: { jobs: List } };

interface SearchRequest {
  route: Route;
  signal?: AbortSignal;
  shown: (Searched & WithJobs) | undefined;
}

/** Reads a screen for the first meaning of its search that finds any job. */
export async function readSearched<Data extends WithJobs>(
  { route, signal, shown }: SearchRequest,
  { hasCauses }: { hasCauses: boolean },
  read: (condition: Condition | typeof NOTHING) => Promise<Data>,
): Promise<Data & Searched> {
  const { search = '', as } = route;
  const mayBeIds = as !== 'text' && ONLY_IDS.test(search);
  const ids = route.ids ?? (mayBeIds && search.startsWith('#') ? search : undefined);
  if (ids !== undefined) {
    const [data, found] = await Promise.all([read(NOTHING), lookUp(ids, signal)]);
    return { ...data, condition: {}, found };
  }

  // A search keeps its meaning while it has rows, so that a refresh never swaps the list.
  const conditions = shown?.lists.jobs.nodes.length ? [shown.condition] : conditionsOf(route, hasCauses);
  let empty: (Data & Searched) | undefined;
  for (const condition of conditions) {
    const data = { ...(await read(condition)), condition };
    if (data.lists.jobs.totalCount > 0) return data;
    if (!empty || condition.search) empty = data;
  }
  const found = mayBeIds ? await lookUp(search, signal) : undefined;
  return { ...(empty as Data & Searched), ...(found?.jobs.totalCount && { found }) };
}
