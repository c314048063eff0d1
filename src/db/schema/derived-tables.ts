import { agentCounts, dueCountChanges, dueCounts, jobCountChanges, jobCounts, trendCounts } from './counts.js';
import { affectedIncidents, failureGroupChanges, failureGroups } from './failure-groups.js';

/** The tables that describe the jobs which are stored now, and so must be emptied with them. */
export const DERIVED_TABLES = [
  jobCountChanges,
  jobCounts,
  agentCounts,
  trendCounts,
  dueCountChanges,
  dueCounts,
  failureGroupChanges,
  failureGroups,
  affectedIncidents,
] as const;
