import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { ChoiceFilter, SearchFilter, WorkflowFilter } from '../components/filters.js';
import { InForce } from '../components/in-force.js';
import { JobTable } from '../components/job-table.js';
import { LoadMore } from '../components/load-more.js';
import { Screen, Section } from '../components/screen.js';
import { FinishedBar } from '../components/selection-bar.js';
import { jobIdOf } from '../components/table.js';
import { query } from '../data/api.js';
import { offers } from '../data/config.js';
import { stillInState } from '../data/find-jobs.js';
import {
  FinishedDocument,
  type FinishedJobFilter,
  FinishedJobIdsDocument,
  type JobOutcome,
  MoreFinishedJobsDocument,
} from '../data/operations.generated.js';
import { firstRows, type List, readList } from '../data/paging.js';
import type { Finished, FinishedJob, ListedJob } from '../data/replies.js';
import { readSearched, type Searched } from '../data/search.js';
import { keyOf, type Source, useRead } from '../data/use-read.js';
import { type Selectable, useSelection } from '../data/use-selection.js';
import { number, stateOf, words } from '../format.js';
import { hasFilters, oneOf, type Route } from '../route.js';

const OUTCOMES: JobOutcome[] = ['COMPLETED', 'CANCELLED'];
/** As many as one action takes. */
const MOST_SELECTED = 100_000;

type FinishedView = Finished & Searched & { filter: FinishedJobFilter; lists: { jobs: List<FinishedJob> } };

const FINISHED: Source<FinishedView> = {
  isHistory: true,
  read: (request) =>
    readSearched(request, { hasCauses: false }, async (condition) => {
      const { route, signal, depths } = request;
      const filter = { outcome: oneOf('outcome', route, OUTCOMES), workflowId: route.workflow, ...condition };
      const finished = await query(FinishedDocument, { first: firstRows(depths.jobs), filter }, signal);
      const jobs = await readList(
        finished.finishedJobs,
        async (page, signal) => (await query(MoreFinishedJobsDocument, { ...page, filter }, signal)).finishedJobs,
        depths.jobs,
        signal,
      );
      return { ...finished, filter, lists: { jobs } };
    }),
};

async function matchingIds({ filter, lists }: FinishedView): Promise<string[]> {
  if (lists.jobs.totalCount > MOST_SELECTED)
    throw new Error(`Up to ${number(MOST_SELECTED)} jobs can be selected. Narrow the filter.`);
  const jobIds: string[] = [];
  let pageInfo: Finished['finishedJobs']['pageInfo'] = { hasNextPage: true, endCursor: null };
  while (pageInfo.hasNextPage) {
    const { finishedJobs } = await query(FinishedJobIdsDocument, { filter, after: pageInfo.endCursor });
    jobIds.push(...finishedJobs.nodes.map(jobIdOf));
    pageInfo = finishedJobs.pageInfo;
  }
  return jobIds;
}

function isSelectable(job: ListedJob): boolean {
  return stateOf(job) === 'Cancelled';
}

function selectableIn(view: FinishedView): Selectable {
  const { nodes, totalCount, pageInfo } = (view.found ?? view.lists).jobs;
  const hasMore = pageInfo.hasNextPage && view.filter.outcome === 'CANCELLED';
  return {
    loadedIds: nodes.filter(isSelectable).map(jobIdOf),
    all: hasMore ? { count: totalCount, readIds: () => matchingIds(view) } : undefined,
    stillListed: (jobIds) => stillInState(nodes, jobIds),
  };
}

export function FinishedScreen({ route }: { route: Route }): VNode {
  const reading = useRead(FINISHED, route);
  const { data, isOutdated } = reading;
  const selection = useSelection(
    keyOf(route),
    useMemo(() => (data && !isOutdated ? selectableIn(data) : undefined), [data, isOutdated]),
  );

  const tools = (
    <>
      <SearchFilter label="Search finished jobs" route={route} />
      <ChoiceFilter
        label="Outcome"
        name="outcome"
        value={route.outcome?.toUpperCase()}
        any="All outcomes"
        options={OUTCOMES}
        show={words}
      />
      <WorkflowFilter route={route} />
    </>
  );

  return (
    <Screen
      title="Finished"
      reading={reading}
      docked={data && <FinishedBar workspaceId={data.workspaceId} selection={selection} />}
    >
      <Section id="finished" title="Completed and cancelled jobs" reading={reading} tools={tools}>
        {data && (
          <>
            <InForce route={route} view={data} />
            <JobTable
              label="Finished jobs"
              jobs={(data.found ?? data.lists).jobs.nodes}
              asOf={data.asOf}
              time={data.found ? 'Due' : 'Finished'}
              ticking={offers('resume') ? { selection, isSelectable } : undefined}
              empty={hasFilters(route) ? 'No finished job matches these filters.' : 'No finished job is kept.'}
            />
            <LoadMore reading={reading} name="jobs" />
          </>
        )}
      </Section>
    </Screen>
  );
}
