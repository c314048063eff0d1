import type { VNode } from 'preact';
import type { DeadJob } from '../data/replies.js';
import { number } from '../format.js';
import { ErrorText, IncidentLink, JobName, RetriedBy, Time } from './cells.js';
import { type Column, jobIdOf, Table } from './table.js';

function LastError({ lastError, retry }: DeadJob): VNode {
  return (
    <>
      <ErrorText text={lastError} />
      {retry && (
        <span class="detail">
          <RetriedBy retry={retry} />
        </span>
      )}
    </>
  );
}

export function DeadJobs({ jobs, asOf, isFiltered }: { jobs: DeadJob[]; asOf: string; isFiltered: boolean }): VNode {
  const columns: Column<DeadJob>[] = [
    { label: 'Type', class: 'lead job', cell: (job) => <JobName job={job} /> },
    { label: 'Incident', class: 'incident', cell: ({ incident }) => <IncidentLink incident={incident} /> },
    { label: 'Attempts', class: 'figure', cell: ({ attempts }) => number(attempts) },
    { label: 'Last error', class: 'verdict', cell: (job) => <LastError {...job} /> },
    { label: 'Failed', class: 'figure', cell: ({ failedAt }) => <Time time={failedAt} asOf={asOf} /> },
  ];
  const empty = isFiltered ? 'No dead job matches these filters.' : 'No job has been given up on.';
  return <Table label="Dead jobs" columns={columns} rows={jobs} keyOf={jobIdOf} empty={empty} />;
}
