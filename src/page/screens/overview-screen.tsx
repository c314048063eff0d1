import type { VNode } from 'preact';
import { ByType } from '../components/by-type.js';
import { DeadCauses, failingTypes, RetryingCauses } from '../components/causes.js';
import { DeadJobs } from '../components/dead-jobs.js';
import { ChoiceFilter, SearchFilter } from '../components/filters.js';
import { HoldList } from '../components/holds.js';
import { InForce } from '../components/in-force.js';
import { JobTable } from '../components/job-table.js';
import { LoadMore } from '../components/load-more.js';
import { Screen, Section } from '../components/screen.js';
import { query } from '../data/api.js';
import { MoreDeadJobsDocument, OverviewDocument } from '../data/operations.generated.js';
import { firstRows, type List, readList } from '../data/paging.js';
import type { DeadJob, Overview } from '../data/replies.js';
import { readSearched, type Searched } from '../data/search.js';
import { type Source, useRead } from '../data/use-read.js';
import { hasFilters, type Route } from '../route.js';

type OverviewView = Overview & Searched & { lists: { jobs: List<DeadJob> } };

const OVERVIEW: Source<OverviewView> = {
  isHistory: true,
  read: (request) =>
    readSearched(request, { hasCauses: true }, async (condition) => {
      const { route, signal, depths } = request;
      const { type, cause } = route;
      const filter = { types: type ? [type] : undefined, signature: cause, ...condition };
      const variables = { first: firstRows(depths.jobs), filter, type, cause, hasCause: cause !== undefined };
      const overview = await query(OverviewDocument, variables, signal);
      const jobs = await readList(
        overview.deadJobs,
        async (page, signal) => (await query(MoreDeadJobsDocument, { ...page, filter }, signal)).deadJobs,
        depths.jobs,
        signal,
      );
      return { ...overview, lists: { jobs } };
    }),
};

/** It holds still while someone reads it: only they make it read again. */
export function OverviewScreen({ route }: { route: Route }): VNode {
  const reading = useRead(OVERVIEW, route);
  const { data } = reading;
  const unfiltered = { ...reading, isOutdated: false };

  const deadTypes = data?.summaries.filter(({ dead }) => dead > 0).map((summary) => summary.type) ?? [];
  const tools = (
    <>
      <SearchFilter label="Search dead jobs" route={route} />
      <ChoiceFilter label="Type" name="type" value={route.type} any="All types" options={deadTypes} />
    </>
  );

  const isFailing = data !== undefined && failingTypes(data.summaries).length > 0;
  const retrying = data && data.retryingGroups.length > 0 && (
    <Section id="failing" title={isFailing ? 'Failing now' : 'Awaiting retry'} reading={unfiltered}>
      <RetryingCauses causes={data.retryingGroups} summaries={data.summaries} />
    </Section>
  );

  return (
    <Screen title="Work queue" reading={reading} isReadOnly>
      {isFailing && retrying}
      {data && <HoldList view={data} isReadOnly />}
      <Section id="types" title="By type" reading={unfiltered}>
        {data && <ByType summaries={data.summaries} asOf={data.asOf} />}
      </Section>
      {!isFailing && retrying}
      <Section id="dead" title="Dead jobs" reading={reading} tools={tools}>
        {data && (
          <>
            <DeadCauses causes={data.failureGroups} chosen={route.cause} />
            <InForce route={route} view={data} />
            {data.found ? (
              <JobTable
                label="Found jobs"
                jobs={data.found.jobs.nodes}
                asOf={data.asOf}
                time="Due"
                empty="No such job."
              />
            ) : (
              <DeadJobs jobs={data.lists.jobs.nodes} asOf={data.asOf} isFiltered={hasFilters(route)} />
            )}
            <LoadMore reading={reading} name="jobs" />
          </>
        )}
      </Section>
    </Screen>
  );
}
