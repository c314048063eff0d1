import type {
  ActiveJobsFragment,
  BacklogQuery,
  CauseFragment,
  DeadJobsFragment,
  FinishedJobsFragment,
  FinishedQuery,
  HeadFragment,
  HealthQuery,
  HoldsFragment,
  JobFragment,
  JobPriority,
  JobStoryQuery,
  ListedJobFragment,
  OverviewQuery,
  PageEndFragment,
  ReachFragment,
  RetryFragment,
  RetryingJobsFragment,
  SchedulesQuery,
  WorkspacesQuery,
} from './operations.generated.js';

// Short names for the parts of the replies to operations.graphql.

export type {
  JobPriority as Priority,
  JobWaitReason as WaitReason,
  QueueHealthStatus as HealthStatus,
} from './operations.generated.js';

export const PRIORITIES: JobPriority[] = ['CRITICAL', 'HIGH', 'NORMAL', 'LOW'];

export type WorkQueueOf<Reply extends { workQueue: unknown }> = NonNullable<Reply['workQueue']>;

export interface Connection<Node> {
  totalCount: number;
  nodes: Node[];
  pageInfo: PageEndFragment;
}

export type Head = HeadFragment;
export type Holds = HoldsFragment;
export type Pause = Holds['pauses'][number];

export type Job = JobFragment;
export type ListedJob = ListedJobFragment;
/** `request` puts "unavailable" in place of an incident whose lookup failed. */
export type Incident = Job['incident'] | 'unavailable';

export type Overview = WorkQueueOf<OverviewQuery>;
export type Summary = Overview['summaries'][number];
export type Cause = CauseFragment;
export type Retry = RetryFragment;
export type Reach = ReachFragment;
export type DeadJob = DeadJobsFragment['nodes'][number];

export type Backlog = WorkQueueOf<BacklogQuery>;

export type Health = WorkQueueOf<HealthQuery>;
export type Worker = Health['workers'][number];
export type ActiveJob = ActiveJobsFragment['nodes'][number];
export type RetryingJob = RetryingJobsFragment['nodes'][number];

export type Finished = WorkQueueOf<FinishedQuery>;
export type FinishedJob = FinishedJobsFragment['nodes'][number];

export type Schedules = WorkQueueOf<SchedulesQuery>;
export type Schedule = Schedules['schedules'][number];

export type Workspace = NonNullable<WorkspacesQuery['workQueues']>[number];

export type JobStory = WorkQueueOf<JobStoryQuery>;
export type JobDetails = NonNullable<JobStory['jobs'][number]>;
export type Attempt = JobDetails['history'][number];
