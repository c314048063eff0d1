import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { hasActions } from '../data/api.js';
import type { BacklogView, Departure } from '../data/read-backlog.js';
import type { BacklogJob, Priority, WaitReason } from '../data/replies.js';
import type { Selection } from '../data/use-selection.js';
import { stateOf, words } from '../format.js';
import { setFilters } from '../route.js';
import { Badge, IncidentLink, JobName, Time, type Tone } from './cells.js';
import { type Column, jobIdOf, Table } from './table.js';

/** The length of the animation in the style sheet. */
const DEPARTURE_MS = 5000;

const PRIORITY_TONES: Record<Priority, Tone> = { CRITICAL: 'bad', HIGH: 'warn', NORMAL: 'plain', LOW: 'plain' };
export const PRIORITIES = Object.keys(PRIORITY_TONES) as Priority[];

const REASONS: Record<WaitReason, [Tone, unassigned: string, assigned?: string]> = {
  BACKING_OFF: ['warn', 'Backing off'],
  SCHEDULED: ['plain', 'Scheduled'],
  PAUSED: ['info', 'Paused'],
  NO_WORKER: ['bad', 'No worker', 'Agent offline'],
  DRAINING: ['warn', 'Workers draining', 'Agent draining'],
  LIMITED: ['info', 'At its limit'],
  AT_CAPACITY: ['info', 'Workers full', 'Agent full'],
  READY: ['good', 'Ready'],
};

function Status({ job }: { job: BacklogJob }): VNode {
  const state = stateOf(job);
  const [tone, unassigned, assigned = unassigned] =
    job.__typename === 'QueuedJob'
      ? REASONS[job.waitReason]
      : ([state === 'Running' ? 'good' : state === 'Dead' ? 'bad' : 'plain', state] as const);
  return <Badge tone={tone}>{job.agent ? assigned : unassigned}</Badge>;
}

/** A cancelled job can be resumed. */
export function isSelectable(job: BacklogJob): boolean {
  return job.__typename === 'QueuedJob' || (job.__typename === 'FinishedJob' && job.outcome === 'CANCELLED');
}

function selectColumn(selection: Selection): Column<BacklogJob> {
  return {
    label: 'Select',
    class: 'select',
    header: (
      <input
        type="checkbox"
        aria-label="Select all loaded jobs"
        checked={selection.hasAllLoaded}
        indeterminate={selection.ids.size > 0 && !selection.hasAllLoaded}
        onChange={selection.toggleLoaded}
      />
    ),
    cell: (job) =>
      isSelectable(job) && (
        <input
          type="checkbox"
          aria-label={`Select job ${job.jobId}`}
          checked={selection.ids.has(job.jobId)}
          onChange={() => selection.toggle(job.jobId)}
        />
      ),
  };
}

/** The jobs that have just started, for as long as their animation lasts. */
function useDepartures(departures: Departure[]): Departure[] {
  const [played, setPlayed] = useState<Departure[]>();
  useEffect(() => {
    const timer = setTimeout(() => setPlayed(departures), DEPARTURE_MS);
    return () => clearTimeout(timer);
  }, [departures]);
  return played === departures ? [] : departures;
}

export function BacklogTable({
  view,
  selection,
  empty,
}: {
  view: BacklogView;
  selection: Selection;
  empty: string;
}): VNode {
  const departures = useDepartures(view.departures);
  const started = new Set(departures.map(({ job }) => job.jobId));
  const rows = view.queuedJobs.nodes.filter(({ jobId }) => !started.has(jobId));
  for (const { job, index } of departures) {
    rows.splice(index, 0, { ...job, __typename: 'ProcessingJob' });
  }

  const columns: Column<BacklogJob>[] = [
    ...(hasActions ? [selectColumn(selection)] : []),
    { label: 'Job', class: 'lead', cell: (job) => <JobName job={job} /> },
    {
      label: 'Priority',
      class: 'priority',
      cell: ({ priority }) => <Badge tone={PRIORITY_TONES[priority]}>{words(priority)}</Badge>,
    },
    { label: 'Status', class: 'type', cell: (job) => <Status job={job} /> },
    { label: 'Agent', class: 'type', cell: ({ agent }) => agent ?? <span class="muted">Any</span> },
    { label: 'Incident', class: 'incident', cell: ({ incident }) => <IncidentLink incident={incident} /> },
    {
      label: 'Workflow',
      class: 'type',
      cell: ({ workflowId }) =>
        workflowId && (
          <button type="button" class="link" onClick={() => setFilters({ workflow: workflowId, ids: '' })}>
            {workflowId}
          </button>
        ),
    },
    {
      label: 'Due',
      class: 'figure',
      cell: (job) => job.__typename === 'QueuedJob' && <Time time={job.runAt} asOf={view.asOf} />,
    },
  ];
  const classOf = ({ jobId }: BacklogJob): string =>
    started.has(jobId) ? 'started' : selection.ids.has(jobId) ? 'selected' : '';
  return <Table label="Queued jobs" columns={columns} rows={rows} keyOf={jobIdOf} classOf={classOf} empty={empty} />;
}
