import type { VNode } from 'preact';
import { ActionButton, type Ask, useQuestion } from '../components/action-button.js';
import { Badge, ErrorText, IncidentLink, JobName, Time } from '../components/cells.js';
import { HealthFigures } from '../components/health-figures.js';
import { HoldList } from '../components/holds.js';
import { JobStatus } from '../components/job-status.js';
import { LoadMore } from '../components/load-more.js';
import { abortQuestion } from '../components/questions.js';
import { Screen, Section } from '../components/screen.js';
import { type Column, jobIdOf, Table } from '../components/table.js';
import { query } from '../data/api.js';
import { offers } from '../data/config.js';
import { HealthDocument, MoreActiveDocument, MoreRetryingDocument } from '../data/operations.generated.js';
import { firstRows, type List, readList } from '../data/paging.js';
import type { ActiveJob, Health, Job, RetryingJob, Worker } from '../data/replies.js';
import { type Source, useRead } from '../data/use-read.js';
import { duration, number } from '../format.js';
import type { Route } from '../route.js';

type HealthView = Health & { lists: { active: List<ActiveJob>; retrying: List<RetryingJob> } };

const HEALTH: Source<HealthView> = {
  async read({ signal, depths }) {
    const sizes = { firstActive: firstRows(depths.active), firstRetrying: firstRows(depths.retrying) };
    const health = await query(HealthDocument, sizes, signal);
    const [active, retrying] = await Promise.all([
      readList(
        health.processingJobs,
        async (page, signal) => (await query(MoreActiveDocument, page, signal)).processingJobs,
        depths.active,
        signal,
      ),
      readList(
        health.queuedJobs,
        async (page, signal) => (await query(MoreRetryingDocument, page, signal)).queuedJobs,
        depths.retrying,
        signal,
      ),
    ]);
    return { ...health, lists: { active, retrying } };
  },
};

const JOB_COLUMNS: Column<Job>[] = [
  { label: 'Job', class: 'lead job', cell: (job) => <JobName job={job} /> },
  { label: 'Incident', class: 'incident', cell: ({ incident }) => <IncidentLink incident={incident} /> },
];

function ActiveWork({ view: { workspaceId, lists, asOf }, ask }: { view: HealthView; ask: Ask }): VNode {
  const abortColumn: Column<ActiveJob> = {
    label: 'Action',
    class: 'figure',
    cell: (job) => (
      <ActionButton class="link" label={`Abort job ${job.jobId}`} onClick={() => ask(abortQuestion(workspaceId, job))}>
        Abort
      </ActionButton>
    ),
  };
  const columns: Column<ActiveJob>[] = [
    ...JOB_COLUMNS,
    { label: 'Agent', cell: ({ worker }) => worker?.agent ?? <Badge tone="bad">Stopped answering</Badge> },
    { label: 'Progress', cell: ({ progress }) => progress },
    { label: 'Attempt', class: 'figure', cell: ({ attempts }) => number(attempts) },
    {
      label: 'Running for',
      class: 'figure age',
      cell: ({ startedAt, runningSeconds }) => (
        <Time time={startedAt} asOf={asOf}>
          {duration(runningSeconds)}
        </Time>
      ),
    },
    ...(offers('abort') ? [abortColumn] : []),
  ];
  return (
    <Table
      label="Active work"
      columns={columns}
      rows={lists.active.nodes}
      keyOf={jobIdOf}
      empty="Nothing is running."
    />
  );
}

function Workers({ workers, asOf }: Health): VNode {
  const columns: Column<Worker>[] = [
    { label: 'Agent', class: 'lead job', cell: ({ agent }) => <span class="name">{agent}</span> },
    {
      label: 'State',
      class: 'type',
      cell: ({ draining }) => <Badge tone={draining ? 'warn' : 'good'}>{draining ? 'Draining' : 'Taking jobs'}</Badge>,
    },
    { label: 'Types', cell: ({ types }) => types.join(', ') },
    { label: 'Capacity', class: 'figure', cell: ({ capacity }) => number(capacity) },
    { label: 'Started', class: 'figure', cell: ({ startedAt }) => <Time time={startedAt} asOf={asOf} /> },
    { label: 'Last seen', class: 'figure age', cell: ({ lastSeenAt }) => <Time time={lastSeenAt} asOf={asOf} /> },
  ];
  return (
    <Table
      label="Workers"
      columns={columns}
      rows={workers}
      keyOf={({ workerId }) => workerId}
      empty="No worker is running."
    />
  );
}

function AwaitingRetry({ lists, asOf }: HealthView): VNode {
  const columns: Column<RetryingJob>[] = [
    ...JOB_COLUMNS,
    { label: 'Last error', cell: ({ lastError }) => <ErrorText text={lastError} /> },
    { label: 'Attempts remaining', class: 'figure wide', cell: ({ attemptsRemaining }) => number(attemptsRemaining) },
    {
      label: 'Next attempt',
      class: 'figure wide',
      cell: (job) => (job.runAt > asOf ? <Time time={job.runAt} asOf={asOf} /> : <JobStatus job={job} />),
    },
  ];
  return (
    <Table
      label="Awaiting retry"
      columns={columns}
      rows={lists.retrying.nodes}
      keyOf={jobIdOf}
      empty="No job is awaiting a retry."
    />
  );
}

export function HealthScreen({ route }: { route: Route }): VNode {
  const reading = useRead(HEALTH, route);
  const { data } = reading;
  const [dialog, ask] = useQuestion();
  return (
    <Screen title="Health" reading={reading} docked={dialog}>
      {data && <HealthFigures totals={data.totals} />}
      {data && <HoldList view={data} />}
      <Section id="active" title="Active work" reading={reading}>
        {data && <ActiveWork view={data} ask={ask} />}
        <LoadMore reading={reading} name="active" />
      </Section>
      <Section id="workers" title="Workers" reading={reading}>
        {data && <Workers {...data} />}
      </Section>
      <Section id="retrying" title="Awaiting retry" reading={reading}>
        {data && <AwaitingRetry {...data} />}
        <LoadMore reading={reading} name="retrying" />
      </Section>
    </Screen>
  );
}
