import type { FullLimit, Holds, Pause } from './holds.js';
import { TREND_SECONDS } from './time-windows.js';

export type HealthStatus = 'PAUSED' | 'NO_WORKERS' | 'FALLING_BEHIND' | 'NEEDS_ATTENTION' | 'CATCHING_UP' | 'HEALTHY';

export interface Health {
  status: HealthStatus;
  reason: string;
  drainSeconds: number | null;
}

/** What is known about one type in one workspace. */
export interface HealthEvidence extends Holds {
  queued: number;
  due: number;
  processing: number;
  unretriedDead: number;
  oldestWaitingSeconds: number | null;
  slowAfterSeconds: number;
  /** Whether any live worker that is not draining takes the type. */
  hasWorker: boolean;
  /** An agent that has a due job and no such worker. */
  strandedAgent: string | null;
  /** Queued jobs now, less those of three minutes ago. */
  growth: number;
  /** How much of those three minutes has passed since the queue first moved. */
  movingSeconds: number;
}

function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en-US')} ${noun}${amount === 1 ? '' : 's'}`;
}

function span(seconds: number): string {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return count(Math.round(seconds), 'second');
  if (seconds < 7200) return count(Math.round(seconds / 60), 'minute');
  return seconds < 172_800 ? count(Math.round(seconds / 3600), 'hour') : count(Math.round(seconds / 86_400), 'day');
}

function trend(growth: number): string {
  if (growth === 0) return `the queue has not shrunk in ${span(TREND_SECONDS)}`;
  return `the queue ${growth > 0 ? 'grew' : 'shrank'} by ${count(Math.abs(growth), 'job')} in ${span(TREND_SECONDS)}`;
}

function paused({ type, allWorkspaces, reason, until }: Pause): string {
  const what = `${type === null ? 'All work' : 'This type'} is paused${allWorkspaces ? ' in every workspace' : ''}`;
  const end = until === null ? 'until it is unpaused' : `until ${until.slice(0, 10)} ${until.slice(11, 19)} UTC`;
  return `${what} ${end}${reason === null ? '' : ` ("${reason}")`}`;
}

function limited(limit: FullLimit): string {
  if (limit.name === 'rateLimit') return `${count(limit.jobs, 'start')} in ${span(limit.perMs / 1000)}`;
  return `${count(limit.jobs, 'running job')} ${limit.name === 'maxRunning' ? 'over all workspaces' : 'in a workspace'}`;
}

function verdictOf(evidence: HealthEvidence): [HealthStatus, string] {
  const { queued, due, processing, unretriedDead, oldestWaitingSeconds: waited, strandedAgent, growth } = evidence;
  const { pause, fullLimit } = evidence;
  const held = fullLimit ? ` and held by the limit of ${limited(fullLimit)}` : '';
  const waiting = `${count(due, 'job')} ${due === 1 ? 'is' : 'are'} due${held}, the oldest for ${span(waited ?? 0)}`;
  const isLate = waited !== null && waited > evidence.slowAfterSeconds;
  const late = `${waiting}, past the threshold of ${span(evidence.slowAfterSeconds)}`;

  if (pause)
    return ['PAUSED', `${paused(pause)}, with ${count(due, 'job')} due and ${count(processing, 'job')} running.`];
  if (waited !== null && !evidence.hasWorker) return ['NO_WORKERS', `${waiting}, and no worker is taking this type.`];
  if (waited !== null && strandedAgent !== null) {
    return ['NO_WORKERS', `${waiting}, and no worker is taking those assigned to agent "${strandedAgent}".`];
  }
  if (isLate && growth >= 0) return ['FALLING_BEHIND', `${late}, and ${trend(growth)}.`];
  if (unretriedDead > 0) {
    return [
      'NEEDS_ATTENTION',
      `${count(unretriedDead, 'dead job')} ${unretriedDead === 1 ? 'has' : 'have'} not been retried.`,
    ];
  }
  if (isLate) return ['CATCHING_UP', `${late}, but ${trend(growth)}.`];
  if (waited !== null) return ['HEALTHY', `${waiting}, within the threshold of ${span(evidence.slowAfterSeconds)}.`];
  return [
    'HEALTHY',
    `Nothing is waiting, with ${count(processing, 'job')} running and ${count(queued, 'job')} due later.`,
  ];
}

export function healthOf(evidence: HealthEvidence): Health {
  const [status, reason] = verdictOf(evidence);
  const { due, growth, movingSeconds, pause } = evidence;
  // The rate counts from the first movement, so workers that came back a minute ago are not judged on three.
  return { status, reason, drainSeconds: growth < 0 && !pause ? (due * movingSeconds) / -growth : null };
}
