import type { VNode } from 'preact';
import { Badge, ErrorText, IncidentLink, JobName, Time } from '../components/cells.js';
import { Link, Screen, Section } from '../components/screen.js';
import { type Column, jobIdOf, LoadMore, Table } from '../components/table.js';
import { joinPages, query } from '../data/api.js';
import { HealthDocument, MoreActiveDocument, MoreRetryingDocument } from '../data/operations.generated.js';
import type { ActiveJob, Health, Job, RetryingJob, Worker } from '../data/replies.js';
import { useRead } from '../data/use-read.js';
import { count, duration, number } from '../format.js';

function Figures({ totals }: Health): VNode {
  const { processing, capacity, queued, awaitingRetry, dead, latency, oldestWaitingSeconds: oldest } = totals;
  const figure = (label: string, value: string, detail: string): VNode => (
    <>
      <span>{label}</span> <strong>{value}</strong> <span class="detail">{detail}</span>
    </>
  );
  return (
    <div class="figures">
      <Link class="card" tab="health" section="active">
        {figure('Workers active', number(processing), `of ${count(capacity, 'slot')}`)}
      </Link>
      <Link class="card" tab="backlog">
        {figure('Queued', number(queued), oldest === null ? 'none due' : `oldest due for ${duration(oldest)}`)}
      </Link>
      <Link class="card" tab="health" section="retrying">
        {figure('Awaiting retry', number(awaitingRetry), 'among the queued')}
      </Link>
      <Link class={dead > 0 ? 'card alarming' : 'card'} tab={undefined} section="dead">
        {figure('Dead', number(dead), 'given up on')}
      </Link>
      <div class="card">
        {latency
          ? figure('Queue latency', duration(latency.p50Seconds), `median; 95% within ${duration(latency.p95Seconds)}`)
          : figure('Queue latency', '—', 'nothing started in 15 minutes')}
      </div>
    </div>
  );
}

const JOB_COLUMNS: Column<Job>[] = [
  { label: 'Job', class: 'lead job', cell: (job) => <JobName job={job} /> },
  { label: 'Incident', class: 'incident', cell: ({ incident }) => <IncidentLink incident={incident} /> },
];

function ActiveWork({ active, asOf }: Health): VNode {
  const columns: Column<ActiveJob>[] = [
    ...JOB_COLUMNS,
    { label: 'Agent', cell: ({ worker }) => worker?.agent ?? <Badge tone="bad">Stopped answering</Badge> },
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
  ];
  return (
    <Table label="Active work" columns={columns} rows={active.nodes} keyOf={jobIdOf} empty="Nothing is running." />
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

function AwaitingRetry({ retrying, asOf }: Health): VNode {
  const columns: Column<RetryingJob>[] = [
    ...JOB_COLUMNS,
    { label: 'Last error', cell: ({ lastError }) => <ErrorText text={lastError} /> },
    { label: 'Attempts remaining', class: 'figure wide', cell: ({ attemptsRemaining }) => number(attemptsRemaining) },
    {
      label: 'Next attempt',
      class: 'figure age',
      cell: ({ runAt }) => (runAt > asOf ? <Time time={runAt} asOf={asOf} /> : 'due now'),
    },
  ];
  return (
    <Table
      label="Awaiting retry"
      columns={columns}
      rows={retrying.nodes}
      keyOf={jobIdOf}
      empty="No job is awaiting a retry."
    />
  );
}

export function HealthScreen(): VNode {
  const reading = useRead('health', (signal) => query(HealthDocument, {}, signal));
  const { data } = reading;

  const moreActive = (): void =>
    reading.extend(async (signal, shown) => {
      const { active } = await query(MoreActiveDocument, { after: shown.active.pageInfo.endCursor }, signal);
      return { ...shown, active: joinPages(shown.active, active) };
    });
  const moreRetrying = (): void =>
    reading.extend(async (signal, shown) => {
      const { retrying } = await query(MoreRetryingDocument, { after: shown.retrying.pageInfo.endCursor }, signal);
      return { ...shown, retrying: joinPages(shown.retrying, retrying) };
    });

  return (
    <Screen title="Health" reading={reading}>
      {data && <Figures {...data} />}
      <Section id="active" title="Active work" reading={reading}>
        {data && <ActiveWork {...data} />}
        {data && <LoadMore list={data.active} isLoading={reading.isLoading} onMore={moreActive} />}
      </Section>
      <Section id="workers" title="Workers" reading={reading}>
        {data && <Workers {...data} />}
      </Section>
      <Section id="retrying" title="Awaiting retry" reading={reading}>
        {data && <AwaitingRetry {...data} />}
        {data && <LoadMore list={data.retrying} isLoading={reading.isLoading} onMore={moreRetrying} />}
      </Section>
    </Screen>
  );
}
