import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Cause, DeadJob, Overview } from '../data/replies.js';
import { count, number, stateOf } from '../format.js';
import { setFilters } from '../route.js';
import { ErrorText, IncidentLink, JobName, Time } from './cells.js';
import { type Column, jobIdOf, Table } from './table.js';

const FIRST_CAUSES = 6;

export function Causes({ causes, chosen }: { causes: Cause[]; chosen: string | undefined }): VNode | null {
  const [showsAll, setShowsAll] = useState(false);
  if (causes.length === 0 && !chosen) return null;
  const shown = causes.filter(({ signature }, index) => showsAll || index < FIRST_CAUSES || signature === chosen);
  return (
    <fieldset class="causes">
      <legend>Largest causes</legend>
      {shown.map(({ signature, type, pattern, jobCount, incidentCount }) => (
        <button
          key={signature}
          type="button"
          class="cause"
          title={pattern}
          aria-pressed={signature === chosen}
          onClick={() => setFilters({ cause: signature === chosen ? '' : signature })}
        >
          <strong>{number(jobCount)}</strong>
          <code>{pattern}</code>
          <span class="detail">
            {type} · {count(incidentCount, 'incident')}
          </span>
        </button>
      ))}
      <div class="cause-links">
        {causes.length > FIRST_CAUSES && (
          <button type="button" class="link" onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? 'Fewer causes' : 'More causes'}
          </button>
        )}
        {chosen && (
          <button type="button" class="link" onClick={() => setFilters({ cause: '' })}>
            Show every cause
          </button>
        )}
      </div>
    </fieldset>
  );
}

function LastError({ lastError, retry }: DeadJob): VNode {
  return (
    <>
      <ErrorText text={lastError} />
      {retry && (
        <span class="detail">
          Retried by {retry.requestedBy}
          {retry.job && `; the new job is ${stateOf(retry.job).toLowerCase()}`}
        </span>
      )}
    </>
  );
}

export function DeadJobs({
  overview: { deadJobs, asOf },
  isFiltered,
}: {
  overview: Overview;
  isFiltered: boolean;
}): VNode {
  const columns: Column<DeadJob>[] = [
    { label: 'Type', class: 'lead job', cell: (job) => <JobName job={job} /> },
    { label: 'Incident', class: 'incident', cell: ({ incident }) => <IncidentLink incident={incident} /> },
    { label: 'Attempts', class: 'figure', cell: ({ attempts }) => number(attempts) },
    { label: 'Last error', class: 'verdict', cell: (job) => <LastError {...job} /> },
    { label: 'Failed', class: 'figure', cell: ({ failedAt }) => <Time time={failedAt} asOf={asOf} /> },
  ];
  const empty = isFiltered ? 'No dead job matches these filters.' : 'No job has been given up on.';
  return <Table label="Dead jobs" columns={columns} rows={deadJobs.nodes} keyOf={jobIdOf} empty={empty} />;
}
