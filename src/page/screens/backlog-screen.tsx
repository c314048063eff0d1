import type { VNode } from 'preact';
import { BacklogActions } from '../components/backlog-actions.js';
import { BacklogTable, isSelectable, PRIORITIES } from '../components/backlog-table.js';
import { CapacityBar } from '../components/capacity-bar.js';
import { Countdown } from '../components/countdown.js';
import { ChoiceFilter, TextFilter } from '../components/filters.js';
import { Screen, Section } from '../components/screen.js';
import { jobIdOf, LoadMore } from '../components/table.js';
import { hasActions } from '../data/api.js';
import { type BacklogView, readBacklog, readMore } from '../data/read-backlog.js';
import { useRead } from '../data/use-read.js';
import { useSelection } from '../data/use-selection.js';
import { words } from '../format.js';
import type { Route } from '../route.js';

export function BacklogScreen(route: Route): VNode {
  const { search, priority, agent, workflow, ids } = route;
  const filters = [search, priority, agent, workflow, ids];
  const key = JSON.stringify(filters);
  const reading = useRead<BacklogView>(key, (signal, shown) => readBacklog(route, signal, shown));
  const { data, isLoading, refresh } = reading;
  const selection = useSelection(reading.key ?? key, data?.queuedJobs.nodes.filter(isSelectable).map(jobIdOf) ?? []);

  const loadMore = (): void =>
    reading.extend(async (signal, shown) => ({
      ...shown,
      queuedJobs: await readMore(route, shown.queuedJobs, signal),
    }));

  const tools = (
    <>
      <TextFilter label="Search queued jobs" name="search" value={search} />
      <ChoiceFilter
        label="Priority"
        name="priority"
        value={priority?.toUpperCase()}
        any="All priorities"
        options={PRIORITIES}
        show={words}
      />
      <ChoiceFilter label="Agent" name="agent" value={agent} any="All agents" options={data?.agents ?? []} />
      <TextFilter label="Workflow" name="workflow" value={workflow} />
      <TextFilter label="Find by ID" name="ids" value={ids} />
    </>
  );

  return (
    <Screen title="Backlog" reading={reading} besideRefresh={<Countdown isLoading={isLoading} onZero={refresh} />}>
      {data && <CapacityBar {...data} />}
      <Section id="queued" title="Queued jobs" reading={reading} tools={tools}>
        {data && (
          <>
            {hasActions && <BacklogActions route={route} view={data} selection={selection} onChanged={refresh} />}
            {data.missing.length > 0 && (
              <p class="notice warn" role="status">
                Not found: {data.missing.join(', ')}
              </p>
            )}
            <BacklogTable
              view={data}
              selection={selection}
              empty={filters.some(Boolean) ? 'No job matches these filters.' : 'Nothing is queued.'}
            />
            <LoadMore list={data.queuedJobs} isLoading={isLoading} onMore={loadMore} />
          </>
        )}
      </Section>
    </Screen>
  );
}
