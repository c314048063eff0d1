const JOB = 'id jobId type description priority workflowId agent attempts enqueuedAt lastError(maxLength: 4000)';
const list = (fields) => `{ totalCount edges { cursor node { ${JOB} ${fields} } } }`;

/** What is asked of each workspace before and after an upgrade. No answer depends on the day. */
export const QUESTIONS = `{ workQueue {
  summaries { type queued processing dead }
  totals { queued processing dead awaitingRetry }
  ofAgent: queuedJobs(filter: { agent: "edge" }) { totalCount }
  queuedJobs(first: 100) ${list('runAt attemptsRemaining')}
  processingJobs ${list('startedAt')}
  deadJobs(first: 100) ${list('failedAt retry { requestedBy requestedAt job { jobId } }')}
  failureGroups { type jobCount incidentCount firstFailedAt lastFailedAt }
  jobs(jobIds: ${JSON.stringify(Array.from({ length: 40 }, (_, index) => String(index + 1)))}) {
    __typename ${JOB} ... on FinishedJob { outcome finishedAt }
  }
} }`;

export const WORKSPACES = ['home', 'other'];

/** Everything that the host and its users can see of the jobs, as JSON. */
export async function answersOf(queue, handler) {
  const answers = {};
  for (const workspaceId of WORKSPACES) {
    const headers = { 'content-type': 'application/json', 'x-workspace': workspaceId };
    const response = await handler.fetch('http://localhost/graphql', {
      method: 'POST',
      headers,
      body: JSON.stringify({ query: QUESTIONS }),
    });
    const stored = await Promise.all(
      Array.from({ length: 40 }, (_, index) => queue.getJob({ workspaceId, jobId: String(index + 1) })),
    );
    answers[workspaceId] = {
      reply: JSON.parse(await response.text()),
      stored: JSON.parse(JSON.stringify(stored.filter(Boolean))),
    };
  }
  return answers;
}
