import type { ComponentChildren, VNode } from 'preact';
import type { JobDetails } from '../data/replies.js';
import { duration, exact, number, relative, words } from '../format.js';
import { IncidentLink, RetriedBy } from './cells.js';
import { WAIT_REASONS } from './job-status.js';
import { Link } from './link.js';

type Fact = [label: string, value: ComponentChildren];

function moment(time: string, asOf: string): string {
  return `${relative(time, asOf)}, on ${exact(time)}`;
}

function factsOfState(job: JobDetails, asOf: string): Fact[] {
  switch (job.__typename) {
    case 'QueuedJob':
      return [
        ['Why it waits', WAIT_REASONS[job.waitReason].sentence],
        ['Due', moment(job.runAt, asOf)],
      ];
    case 'ProcessingJob':
      return [
        ['Progress', job.progress ?? 'Its handler has reported none.'],
        ['Running for', `${duration(job.runningSeconds)}, since ${exact(job.startedAt)}`],
        ['Worker', job.worker?.agent ?? 'It has stopped answering. The next worker to look rescues the job.'],
      ];
    case 'DeadJob':
      return [
        ['Given up on', moment(job.failedAt, asOf)],
        [
          'Retry',
          job.retry ? (
            <>
              <RetriedBy retry={job.retry} />
              <span class="detail">Asked for {moment(job.retry.requestedAt, asOf)}</span>
            </>
          ) : (
            'Nobody has retried it. That is done from the page of its incident.'
          ),
        ],
      ];
    case 'FinishedJob':
      return [[words(job.outcome), moment(job.finishedAt, asOf)]];
  }
}

export function JobFacts({ job, asOf }: { job: JobDetails; asOf: string }): VNode {
  const { workflowId } = job;
  const remaining = 'attemptsRemaining' in job ? `, ${number(job.attemptsRemaining)} remaining` : '';
  const facts: Fact[] = [
    ['Description', job.description],
    ...factsOfState(job, asOf),
    ['Incident', <IncidentLink key="incident" incident={job.incident} />],
    ['Workflow', workflowId && <Link to={{ tab: 'backlog', workflow: workflowId }}>{workflowId}</Link>],
    ['Priority', words(job.priority)],
    ['Agent', job.agent ?? 'Any'],
    ['Attempts', `${number(job.attempts)} started${remaining}`],
    ['Enqueued', moment(job.enqueuedAt, asOf)],
  ];
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
