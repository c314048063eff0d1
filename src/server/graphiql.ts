import type { YogaServerOptions } from 'graphql-yoga';

const EXAMPLES: Record<string, string> = {
  Overview: `# What runs in the background, what is stuck, and what was given up on.
query Overview {
  workQueue {
    asOf
    summaries {
      type
      queued
      processing
      dead
      oldestWaitingSeconds
      health { status reason drainSeconds }
    }
    retryingGroups(first: 5) { type pattern jobCount incidentCount }
    pauses { type reason until }
    deadJobs(first: 5) {
      totalCount
      nodes { jobId type attempts lastError failedAt incident { incidentId title } }
      pageInfo { hasNextPage endCursor }
    }
  }
}`,
  OnlyThisIncident: `# Is it only this incident? Its dead jobs, their causes, and the incidents that each cause has hit.
query OnlyThisIncident($incidentId: String = "inc-101") {
  workQueue {
    deadJobs(filter: { incidentId: $incidentId }) {
      nodes {
        jobId
        type
        retry { requestedBy job { __typename jobId } }
        history { number outcome agent endedAt error }
        failureGroup {
          pattern
          jobCount
          incidentCount
          incidents { incidentId title }
          related { type retrying jobCount incidents { incidentId title } }
        }
      }
    }
    failing: queuedJobs(filter: { incidentId: $incidentId, awaitingRetry: true }) {
      nodes { jobId type runAt failureGroup { pattern jobCount incidentCount } }
    }
  }
}`,
  Backlog: `# What runs next, why it waits, and who could take it.
query Backlog {
  workQueue {
    totals { processing capacity queued awaitingRetry latency { p50Seconds p95Seconds } }
    queuedJobs(first: 10) {
      nodes { jobId type description priority agent runAt waitReason }
    }
    processingJobs { nodes { jobId type runningSeconds progress } }
    workers { agent types capacity draining }
    schedules { key everySeconds cron timeZone nextRunAt }
  }
}`,
  AllWorkspaces: `# For staff: the workspaces that need attention most.
query AllWorkspaces {
  workQueues(first: 10) {
    workspaceId
    summaries { type queued awaitingRetry dead health { status reason } }
    finishedJobs(first: 3) { totalCount nodes { jobId type outcome finishedAt } }
  }
}`,
};

/** GraphiQL moves a tab by a left-over drag offset when it gets the focus, so the tab leaves the pointer in mid-click. */
const STILL_TABS = '<style>.graphiql-tab { transform: none !important; }</style>';

/** Yoga's own GraphiQL loads from a CDN. This one is bundled, and is imported when a browser first asks for it. */
export const GRAPHIQL: Pick<YogaServerOptions<object, object>, 'graphiql' | 'renderGraphiQL'> = {
  graphiql: {
    title: 'Work queue',
    defaultTabs: Object.values(EXAMPLES).map((query) => ({ query })),
  },
  renderGraphiQL: async (options) => {
    // Catching it also lets a bundler go on without the package.
    const { renderGraphiQL } = await import('@graphql-yoga/render-graphiql').catch((cause) => {
      throw new Error('GraphiQL needs the optional package @graphql-yoga/render-graphiql.', { cause });
    });
    return renderGraphiQL(options) + STILL_TABS;
  },
};
