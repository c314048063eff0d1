import type { VNode } from 'preact';
import { ByType } from '../components/by-type.js';
import { Causes, DeadJobs } from '../components/dead-jobs.js';
import { ChoiceFilter, TextFilter } from '../components/filters.js';
import { Screen, Section } from '../components/screen.js';
import { LoadMore } from '../components/table.js';
import { joinPages, query } from '../data/api.js';
import { MoreDeadJobsDocument, OverviewDocument } from '../data/operations.generated.js';
import { useRead } from '../data/use-read.js';
import type { Route } from '../route.js';

/** It holds still while someone reads it: only they make it read again. */
export function OverviewScreen({ search, type, cause }: Route): VNode {
  const filter = { search, types: type ? [type] : undefined, signature: cause };
  const reading = useRead(JSON.stringify(filter), (signal) => query(OverviewDocument, { filter, type }, signal));
  const { data } = reading;

  const loadMore = (): void =>
    reading.extend(async (signal, shown) => {
      const { deadJobs } = await query(
        MoreDeadJobsDocument,
        { filter, after: shown.deadJobs.pageInfo.endCursor },
        signal,
      );
      return { ...shown, deadJobs: joinPages(shown.deadJobs, deadJobs) };
    });

  const deadTypes = data?.summaries.filter(({ dead }) => dead > 0).map((summary) => summary.type) ?? [];
  const tools = (
    <>
      <TextFilter label="Search dead jobs" name="search" value={search} />
      <ChoiceFilter label="Type" name="type" value={type} any="All types" options={deadTypes} />
    </>
  );

  return (
    <Screen title="Work queue" reading={reading}>
      <Section id="types" title="By type" reading={{ ...reading, isOutdated: false }}>
        {data && <ByType {...data} />}
      </Section>
      <Section id="dead" title="Dead jobs" reading={reading} tools={tools}>
        {data && (
          <>
            <Causes causes={data.failureGroups} chosen={cause} />
            <DeadJobs overview={data} isFiltered={Boolean(search || type || cause)} />
            <LoadMore list={data.deadJobs} isLoading={reading.isLoading} onMore={loadMore} />
          </>
        )}
      </Section>
    </Screen>
  );
}
