import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { ActionButton, useQuestion } from '../components/action-button.js';
import { CapacityBar } from '../components/capacity-bar.js';
import { Countdown } from '../components/countdown.js';
import { ChoiceFilter, SearchFilter, TextFilter, WorkflowFilter } from '../components/filters.js';
import { HoldList } from '../components/holds.js';
import { InForce } from '../components/in-force.js';
import { JobTable } from '../components/job-table.js';
import { LoadMore } from '../components/load-more.js';
import { pauseQuestion } from '../components/questions.js';
import { Screen, Section } from '../components/screen.js';
import { BacklogBar } from '../components/selection-bar.js';
import { jobIdOf } from '../components/table.js';
import { WorkflowActions } from '../components/workflow-actions.js';
import { offers } from '../data/config.js';
import { splitIds, stillInState } from '../data/find-jobs.js';
import { BACKLOG, type BacklogView, queuedJobIds } from '../data/read-backlog.js';
import { type ListedJob, PRIORITIES } from '../data/replies.js';
import { keyOf, type Reading, useRead } from '../data/use-read.js';
import { type Selectable, useSelection } from '../data/use-selection.js';
import { stateOf, words } from '../format.js';
import { hasFilters, type Route } from '../route.js';

/** A cancelled job that was found by its id can be resumed. */
function isSelectable(job: ListedJob): boolean {
  return ['Queued', 'Cancelled'].includes(stateOf(job));
}

function selectableIn({ data, isOutdated, peek }: Reading<BacklogView>): Selectable | undefined {
  if (!data || isOutdated) return undefined;
  const { nodes, totalCount, pageInfo } = (data.found ?? data.lists).jobs;
  return {
    loadedIds: nodes.filter(isSelectable).map(jobIdOf),
    all: pageInfo.hasNextPage ? { count: totalCount, readIds: () => queuedJobIds(data.filter) } : undefined,
    stillListed: async (jobIds) =>
      data.found ? stillInState(nodes, jobIds) : (await peek()).lists.jobs.nodes.map(jobIdOf),
  };
}

export function BacklogScreen({ route }: { route: Route }): VNode {
  const reading = useRead(BACKLOG, route);
  const { data, receivedAt = 0, isLoading, isOutdated, refresh } = reading;
  const selection = useSelection(
    keyOf(route),
    useMemo(() => selectableIn(reading), [data, isOutdated]),
  );
  const [dialog, ask] = useQuestion();
  const types = data?.summaries.map(({ type }) => type) ?? [];

  const tools = (
    <>
      <SearchFilter label="Search queued jobs" route={route} />
      <ChoiceFilter label="Type" name="type" value={route.type} any="All types" options={types} />
      <ChoiceFilter
        label="Priority"
        name="priority"
        value={route.priority?.toUpperCase()}
        any="All priorities"
        options={PRIORITIES}
        show={words}
      />
      <ChoiceFilter label="Agent" name="agent" value={route.agent} any="All agents" options={data?.agents ?? []} />
      <WorkflowFilter route={route} />
      <TextFilter label="Find by ID" name="ids" value={route.ids} clean={(typed) => splitIds(typed).join()} />
    </>
  );

  const besideRefresh = (
    <>
      {data && offers('pause') && (
        <ActionButton
          onClick={() =>
            ask(pauseQuestion(data.workspaceId, types, () => Date.parse(data.asOf) + Date.now() - receivedAt))
          }
        >
          Pause…
        </ActionButton>
      )}
      <Countdown isLoading={isLoading} onZero={refresh} />
    </>
  );
  const docked = (
    <>
      {data && <BacklogBar workspaceId={data.workspaceId} selection={selection} ask={ask} />}
      {dialog}
    </>
  );

  return (
    <Screen title="Backlog" reading={reading} besideRefresh={besideRefresh} docked={docked}>
      {data && <CapacityBar view={data} />}
      {data && <HoldList view={data} />}
      <Section id="queued" title="Queued jobs" reading={reading} tools={tools}>
        {data && (
          <>
            <InForce route={route} view={data} />
            {!isOutdated && <WorkflowActions key={reading.key} view={data} ask={ask} />}
            <JobTable
              label="Queued jobs"
              jobs={(data.found ?? data.lists).jobs.nodes}
              asOf={data.asOf}
              time="Due"
              departures={data.departures}
              ticking={offers('promote', 'demote', 'cancel', 'resume') ? { selection, isSelectable } : undefined}
              empty={hasFilters(route) ? 'No job matches these filters.' : 'Nothing is queued.'}
            />
            <LoadMore reading={reading} name="jobs" />
          </>
        )}
      </Section>
    </Screen>
  );
}
