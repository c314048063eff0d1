import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Departure } from '../data/read-backlog.js';
import type { ListedJob, Priority } from '../data/replies.js';
import type { Selection } from '../data/use-selection.js';
import { stateOf, words } from '../format.js';
import { setFilters } from '../route.js';
import { Badge, IncidentLink, JobName, Time, type Tone } from './cells.js';
import { JobStatus } from './job-status.js';
import { type Column, jobIdOf, Table } from './table.js';

/** The length of the animation in the style sheet. */
const DEPARTURE_MS = 5000;
const NO_DEPARTURES: Departure[] = [];

const PRIORITY_TONES: Record<Priority, Tone> = { CRITICAL: 'bad', HIGH: 'warn', NORMAL: 'plain', LOW: 'plain' };

/** The selection of a table, and which of its jobs can be in it. */
export interface Ticking {
  selection: Selection;
  isSelectable: (job: ListedJob) => boolean;
}

function selectColumn({ selection, isSelectable }: Ticking, leaving: Set<string>): Column<ListedJob> {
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
      isSelectable(job) &&
      !leaving.has(job.jobId) && (
        <input
          type="checkbox"
          aria-label={`Select job ${job.jobId}`}
          checked={selection.ids.has(job.jobId)}
          onChange={() => selection.toggle(job.jobId)}
        />
      ),
  };
}

/** The jobs that have just left, for as long as their animation lasts. */
function useDepartures(departures: Departure[]): Departure[] {
  const [played, setPlayed] = useState<Departure[]>();
  useEffect(() => {
    if (departures.length === 0) return;
    const timer = setTimeout(() => setPlayed(departures), DEPARTURE_MS);
    return () => clearTimeout(timer);
  }, [departures]);
  return played === departures ? [] : departures;
}

/** Puts each job that has left back where its row was. */
function withDepartures(jobs: ListedJob[], departures: Departure[]): ListedJob[] {
  const listed = new Set(jobs.map(jobIdOf));
  const gone = Map.groupBy(
    departures.filter(({ job }) => !listed.has(job.jobId)),
    ({ nextId }) => nextId,
  );
  const above = (nextId: string | undefined): ListedJob[] => gone.get(nextId)?.map(({ job }) => job) ?? [];
  return [...jobs.flatMap((job) => [...above(job.jobId), job]), ...above(undefined)];
}

interface Props {
  label: string;
  jobs: (ListedJob & { finishedAt?: string })[];
  asOf: string;
  empty: string;
  /** What its last column tells. */
  time: 'Due' | 'Finished';
  ticking?: Ticking | undefined;
  departures?: Departure[];
}

/** Jobs in any state. */
export function JobTable({ label, jobs, asOf, empty, time, ticking, departures = NO_DEPARTURES }: Props): VNode {
  const playing = useDepartures(departures);
  const leaving = new Set(playing.map(({ job }) => job.jobId));

  const columns: Column<Props['jobs'][number]>[] = [
    ...(ticking ? [selectColumn(ticking, leaving)] : []),
    { label: 'Job', class: 'lead', cell: (job) => <JobName job={job} /> },
    {
      label: 'Priority',
      class: 'priority',
      cell: ({ priority }) => <Badge tone={PRIORITY_TONES[priority]}>{words(priority)}</Badge>,
    },
    { label: 'Status', class: 'type', cell: (job) => <JobStatus job={job} /> },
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
      label: time,
      class: 'figure',
      cell: (job) => {
        const at = time === 'Due' ? job.__typename === 'QueuedJob' && job.runAt : job.finishedAt;
        return at && <Time time={at} asOf={asOf} />;
      },
    },
  ];

  function classOf(job: ListedJob): string {
    if (leaving.has(job.jobId)) return ['Running', 'Completed'].includes(stateOf(job)) ? 'started' : 'leaving';
    return ticking?.selection.ids.has(job.jobId) ? 'selected' : '';
  }

  const rows = withDepartures(jobs, playing);
  return <Table label={label} columns={columns} rows={rows} keyOf={jobIdOf} classOf={classOf} empty={empty} />;
}
