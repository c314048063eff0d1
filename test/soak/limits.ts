/** The run's types. Each limit is low enough to be met, and high enough for the work to end. */
export const LIMITS = {
  investigation: {},
  runbook: { maxRunning: 60, maxRunningPerWorkspace: 25 },
  mail: { rateLimit: { starts: 20, perMs: 100 } },
};
