import type { VNode } from 'preact';
import { Badge, Time } from '../components/cells.js';
import { HoldList } from '../components/holds.js';
import { JobStatus } from '../components/job-status.js';
import { Link } from '../components/link.js';
import { Screen, Section } from '../components/screen.js';
import { type Column, Table } from '../components/table.js';
import { query } from '../data/api.js';
import { SchedulesDocument } from '../data/operations.generated.js';
import type { Schedule, Schedules } from '../data/replies.js';
import { type Source, useRead } from '../data/use-read.js';
import { duration, exact, relative } from '../format.js';
import type { Route } from '../route.js';

/** Workers look for due schedules every few seconds. */
const OVERDUE_MS = 15_000;

const SCHEDULES: Source<Schedules> = { read: ({ signal }) => query(SchedulesDocument, {}, signal) };

function Rhythm({ schedule: { everySeconds, cron, timeZone } }: { schedule: Schedule }): VNode {
  if (everySeconds !== null) return <span>Every {duration(everySeconds)}</span>;
  return (
    <>
      <code>{cron}</code> <span class="detail">{timeZone}</span>
    </>
  );
}

function NextRun({ schedule: { nextRunAt }, asOf }: { schedule: Schedule; asOf: string }): VNode {
  const lateMs = Date.parse(asOf) - Date.parse(nextRunAt);
  if (lateMs > OVERDUE_MS) {
    return (
      <>
        <Badge tone="warn">Overdue</Badge> <span class="detail">It was due {relative(nextRunAt, asOf)}.</span>
      </>
    );
  }
  return (
    <>
      {lateMs >= 0 ? 'due now' : <Time time={nextRunAt} asOf={asOf} />} <span class="detail">{exact(nextRunAt)}</span>
    </>
  );
}

function OutstandingJob({ job }: Pick<Schedule, 'job'>): VNode {
  if (!job) return <span class="muted">None</span>;
  return (
    <>
      <Link to={{ job: job.jobId }}>#{job.jobId}</Link> <JobStatus job={job} />
      <span class="detail">No other is enqueued until it ends.</span>
    </>
  );
}

export function SchedulesScreen({ route }: { route: Route }): VNode {
  const reading = useRead(SCHEDULES, route);
  const { data } = reading;
  const columnsAt = (asOf: string): Column<Schedule>[] => [
    { label: 'Schedule', class: 'lead', cell: ({ key }) => <span class="name">{key}</span> },
    { label: 'Type', cell: ({ type }) => type },
    { label: 'Runs', cell: (schedule) => <Rhythm schedule={schedule} /> },
    { label: 'Next run', cell: (schedule) => <NextRun schedule={schedule} asOf={asOf} /> },
    { label: 'Outstanding job', cell: ({ job }) => <OutstandingJob job={job} /> },
  ];
  return (
    <Screen title="Schedules" reading={reading}>
      {data && <HoldList view={data} types={data.schedules.map(({ type }) => type)} />}
      <Section id="schedules" title="Work that recurs" reading={reading}>
        {data && (
          <Table
            label="Schedules"
            columns={columnsAt(data.asOf)}
            rows={data.schedules}
            keyOf={({ key }) => key}
            empty="Nothing is scheduled to recur."
          />
        )}
      </Section>
    </Screen>
  );
}
