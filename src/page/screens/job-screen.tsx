import type { VNode } from 'preact';
import { ActionButton, type Ask, useQuestion } from '../components/action-button.js';
import { Attempts } from '../components/attempts.js';
import { CauseReach } from '../components/cause-reach.js';
import { HoldList } from '../components/holds.js';
import { JobFacts } from '../components/job-facts.js';
import { JobStatus } from '../components/job-status.js';
import { Link } from '../components/link.js';
import { abortQuestion, cancelQuestion } from '../components/questions.js';
import { Screen, Section } from '../components/screen.js';
import { perform } from '../data/actions.js';
import { query } from '../data/api.js';
import { offers } from '../data/config.js';
import { stillInState } from '../data/find-jobs.js';
import { GroupIncidentsDocument, JobStoryDocument } from '../data/operations.generated.js';
import type { JobDetails, JobStory, Reach } from '../data/replies.js';
import { type Source, useRead } from '../data/use-read.js';
import { stateOf } from '../format.js';
import type { Route } from '../route.js';

/** The address can name one group, whose incidents are then all read. All groups at once could be too many. */
async function allIncidentsOf(
  group: string | undefined,
  signal?: AbortSignal,
): Promise<Reach['incidents'] | undefined> {
  const [kind, signature] = group?.split('-') ?? [];
  if (!signature) return undefined;
  const { deadJobs, queuedJobs } = await query(
    GroupIncidentsDocument,
    { signature, retrying: kind === 'retrying' },
    signal,
  );
  return (deadJobs ?? queuedJobs)?.nodes[0]?.failureGroup?.incidents;
}

const JOB: Source<JobStory & { allIncidents: Reach['incidents'] | undefined }> = {
  async read({ route, signal }) {
    const [story, allIncidents] = await Promise.all([
      query(JobStoryDocument, { jobId: route.job ?? '' }, signal),
      allIncidentsOf(route.show, signal),
    ]);
    return { ...story, allIncidents };
  },
};

/** What can be done to a job in its state. A dead one is retried on the host's incident page. */
function JobAction({ workspaceId, job, ask }: { workspaceId: string; job: JobDetails; ask: Ask }): VNode | null {
  const jobIds = [job.jobId];
  const button = (label: string, onClick: () => void, className?: string): VNode => (
    <ActionButton key={label} class={className} onClick={onClick}>
      {label}
    </ActionButton>
  );
  if (job.__typename === 'ProcessingJob' && offers('abort'))
    return button('Abort', () => ask(abortQuestion(workspaceId, job)), 'danger');
  if (job.__typename === 'QueuedJob' && offers('cancel'))
    return button('Cancel', () => ask(cancelQuestion(workspaceId, jobIds)), 'danger');
  if (stateOf(job) === 'Cancelled' && offers('resume')) {
    const stillListed = (): Promise<string[]> => stillInState([job], jobIds);
    return button('Queue again', () => perform({ action: 'resume', workspaceId, jobIds }, { stillListed }));
  }
  return null;
}

export function JobScreen({ route }: { route: Route }): VNode {
  const reading = useRead(JOB, route);
  const { data } = reading;
  const [dialog, ask] = useQuestion();
  const job = data?.jobs[0];
  const title = `Job #${job?.jobId ?? route.job?.replace(/^#/, '')}`;

  if (!data || !job) {
    return (
      <Screen title={title} reading={reading}>
        <Section id="job" title="Job" reading={reading}>
          <p class="empty">
            This workspace has no such job. Finished and dead jobs are removed after a time.{' '}
            <Link to={{}}>Open the work queue</Link>
          </p>
        </Section>
      </Screen>
    );
  }

  const { workspaceId, asOf } = data;
  const cause = job.__typename === 'DeadJob' ? job.failureGroup : job.__typename === 'QueuedJob' && job.retryingGroup;
  const tools = (
    <>
      <JobStatus job={job} />
      <JobAction workspaceId={workspaceId} job={job} ask={ask} />
    </>
  );
  return (
    <Screen title={title} reading={reading} docked={dialog}>
      <Section id="job" title={job.type} reading={reading} tools={tools}>
        <JobFacts job={job} asOf={asOf} />
      </Section>
      {job.__typename === 'QueuedJob' && <HoldList view={data} types={[job.type]} />}
      {cause && (
        <Section id="cause" title="Its cause, and what else that has hit" reading={reading}>
          <CauseReach cause={cause} route={route} allIncidents={reading.isOutdated ? undefined : data.allIncidents} />
        </Section>
      )}
      <Section id="attempts" title="Attempts" reading={reading}>
        <Attempts job={job} asOf={asOf} />
      </Section>
    </Screen>
  );
}
