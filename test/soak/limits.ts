/**
 * The run's types. Each limit is low enough to be met all through the run, and high enough for the work to end, so it
 * goes by the rate at which jobs come.
 */
export function limitsFor(jobsPerSecond) {
  const oneFor = (jobs) => Math.ceil(jobsPerSecond / jobs);
  return {
    investigation: {},
    runbook: { maxRunning: oneFor(20), maxRunningPerWorkspace: oneFor(48) },
    mail: { rateLimit: { starts: oneFor(60), perMs: 100 } },
  };
}
