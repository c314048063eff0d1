import type {
  ActiveJobsFragment,
  BacklogJobFragment,
  BacklogQuery,
  DeadJobsFragment,
  HealthQuery,
  JobFragment,
  OverviewQuery,
  PageEndFragment,
  RetryingJobsFragment,
} from './operations.generated.js';

// Short names for the parts of the replies to operations.graphql.

export type {
  JobPriority as Priority,
  JobWaitReason as WaitReason,
  QueueHealthStatus as HealthStatus,
} from './operations.generated.js';

export type WorkQueueOf<Reply extends { workQueue: unknown }> = NonNullable<Reply['workQueue']>;

export interface Connection<Node> {
  totalCount: number;
  nodes: Node[];
  pageInfo: PageEndFragment;
}

export type Job = JobFragment;
/** `query` puts "unavailable" in place of an incident whose lookup failed. */
export type Incident = Job['incident'] | 'unavailable';

export type Overview = WorkQueueOf<OverviewQuery>;
export type Summary = Overview['summaries'][number];
export type Cause = Overview['failureGroups'][number];
export type DeadJob = DeadJobsFragment['nodes'][number];

export type Backlog = WorkQueueOf<BacklogQuery>;
export type BacklogJob = BacklogJobFragment;

export type Health = WorkQueueOf<HealthQuery>;
export type Worker = Health['workers'][number];
export type ActiveJob = ActiveJobsFragment['nodes'][number];
export type RetryingJob = RetryingJobsFragment['nodes'][number];
