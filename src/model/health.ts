import type { FullLimit, Holds, Pause } from './holds.js';
import { shorten } from './text.js';
import { TREND_SECONDS } from './time-windows.js';

/** From the least urgent to the most, which is how workspaces are ranked. */
const BY_URGENCY = [
  'HEALTHY',
  'PAUSED',
  'CATCHING_UP',
  'NEEDS_ATTENTION',
  'FALLING_BEHIND',
  'FAILING',
  'NO_WORKERS',
] as const;

export type HealthStatus = (typeof BY_URGENCY)[number];

export function urgencyOf(status: HealthStatus): number {
  return BY_URGENCY.indexOf(status);
}

export interface Urgency {
  urgency: number;
  /** The longest wait in seconds, or -1. */
  waited: number;
}

export function mostUrgentFirst(a: Urgency, b: Urgency): number {
  return b.urgency - a.urgency || b.waited - a.waited;
}

export interface Health {
  status: HealthStatus;
  reason: string;
  drainSeconds: number | null;
}

/** What the status of one type in one workspace is decided by. */
export interface StatusEvidence {
  isPaused: boolean;
  awaitingRetry: number;
  /** Newest first: "F" for an attempt that failed, and "." for one that did not. */
  latestAttempts: string | null;
  unretriedDead: number;
  oldestWaitingSeconds: number | null;
  slowAfterSeconds: number;
  /** Whether any live worker that is not draining takes the type. */
  hasWorker: boolean;
  /** If one does: an agent that has a due job and no such worker. */
  strandedAgent: string | null;
  /** Queued jobs now, less those of three minutes ago. */
  growth: number;
}

/** What is looked up for each type by itself. */
export interface HealthDetails extends Holds {
  /** The pattern of the commonest cause among the jobs that await a retry. */
  commonestCause: string | null;
}

/** The same with all that the reason tells. */
export interface HealthEvidence extends StatusEvidence, HealthDetails {
  queued: number;
  due: number;
  postponed: number;
  processing: number;
  /** The processing jobs whose workers have stopped answering. */
  stalled: number;
  /** How much of the last three minutes has passed since the queue first moved. */
  movingSeconds: number;
}

/** Attempts are counted and not timed, so that an outage shows alike in its first minute and when its retries are days apart. */
export const JUDGED_ATTEMPTS: number = 20;
/** This many in a row decide by themselves, so that both the start and the end of an outage show at once. */
const STREAK = 3;

function failuresIn(attempts: string): number {
  return attempts.replaceAll('.', '').length;
}

function isFailing({ awaitingRetry, latestAttempts }: StatusEvidence): boolean {
  if (awaitingRetry === 0 || latestAttempts === null) return false;
  const inStreak = failuresIn(latestAttempts.slice(0, STREAK));
  if (inStreak === STREAK || inStreak === 0) return inStreak === STREAK;
  const failures = failuresIn(latestAttempts);
  return failures >= STREAK && failures > latestAttempts.length / 2;
}

export function statusOf(evidence: StatusEvidence): HealthStatus {
  const { oldestWaitingSeconds: waited } = evidence;
  const isLate = waited !== null && waited > evidence.slowAfterSeconds;
  if (evidence.isPaused) return 'PAUSED';
  if (waited !== null && (!evidence.hasWorker || evidence.strandedAgent !== null)) return 'NO_WORKERS';
  if (isFailing(evidence)) return 'FAILING';
  if (isLate && evidence.growth >= 0) return 'FALLING_BEHIND';
  if (evidence.unretriedDead > 0) return 'NEEDS_ATTENTION';
  return isLate ? 'CATCHING_UP' : 'HEALTHY';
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

export function describeLimit(limit: FullLimit): string {
  if (limit.name === 'rateLimit') return `${count(limit.jobs, 'start')} in ${span(limit.perMs / 1000)}`;
  return `${count(limit.jobs, 'running job')} ${limit.name === 'maxRunning' ? 'over all workspaces' : 'in a workspace'}`;
}

const QUOTED_LENGTH = 200;

function awaiting({ awaitingRetry, commonestCause }: HealthEvidence): string {
  const cause = commonestCause === null ? '' : `, most often after "${shorten(commonestCause, QUOTED_LENGTH)}"`;
  return `${count(awaitingRetry, 'job')} ${awaitingRetry === 1 ? 'awaits' : 'await'} a retry${cause}`;
}

/** The jobs that wait because of how an attempt ended, if there are any. */
function setbacks(evidence: HealthEvidence): string {
  const { awaitingRetry, postponed } = evidence;
  return [
    postponed > 0 &&
      `${count(postponed, 'job')} ${postponed === 1 ? 'has been postponed by its handler' : 'have been postponed by their handlers'}`,
    awaitingRetry > 0 && awaiting(evidence),
  ]
    .filter(Boolean)
    .join(' and ');
}

function claimed({ processing, stalled }: HealthEvidence): string {
  const running = `${count(Math.max(0, processing - stalled), 'job')} running`;
  return stalled === 0 ? running : `${running} (and ${count(stalled, 'job')} whose worker has stopped answering)`;
}

function reasonOf(status: HealthStatus, evidence: HealthEvidence): string {
  const { queued, due, unretriedDead, oldestWaitingSeconds: waited, growth, pause, fullLimit } = evidence;
  const held = fullLimit ? ` and held by the limit of ${describeLimit(fullLimit)}` : '';
  const waiting = `${count(due, 'job')} ${due === 1 ? 'is' : 'are'} due${held}, the oldest for ${span(waited ?? 0)}`;
  const threshold = `the threshold of ${span(evidence.slowAfterSeconds)}`;
  const others = setbacks(evidence);
  const running = claimed(evidence);

  switch (status) {
    case 'PAUSED':
      return `${paused(pause as Pause)}, with ${count(due, 'job')} due and ${running}.`;
    case 'NO_WORKERS': {
      const what = evidence.hasWorker ? `those assigned to agent "${evidence.strandedAgent}"` : 'this type';
      return `${waiting}, and no worker is taking ${what}.`;
    }
    case 'FAILING': {
      const latest = evidence.latestAttempts ?? '';
      const streak = latest.replace(/\..*/, '').length;
      const failed =
        streak >= STREAK
          ? `The last ${streak} attempts`
          : `${failuresIn(latest)} of the last ${latest.length} attempts`;
      return `${failed} failed, and ${awaiting(evidence)}.`;
    }
    case 'FALLING_BEHIND':
      return `${waiting}, past ${threshold}, and ${trend(growth)}.`;
    case 'NEEDS_ATTENTION':
      return `${count(unretriedDead, 'dead job')} ${unretriedDead === 1 ? 'has' : 'have'} not been retried${others && `, and ${others}`}.`;
    case 'CATCHING_UP':
      return `${waiting}, past ${threshold}, but ${trend(growth)}.`;
    case 'HEALTHY':
      if (waited !== null) return `${waiting}, within ${threshold}${others && `, and ${others}`}.`;
      if (others) return `Nothing is due, with ${running}, but ${others}.`;
      return `Nothing is waiting, with ${running} and ${count(queued, 'job')} due later.`;
  }
}

export function healthOf(evidence: HealthEvidence): Health {
  const status = statusOf(evidence);
  const { due, growth, movingSeconds, isPaused } = evidence;
  // The rate counts from the first movement, so workers that came back a minute ago are not judged on three.
  const drainSeconds = growth < 0 && !isPaused ? (due * movingSeconds) / -growth : null;
  return { status, reason: reasonOf(status, evidence), drainSeconds };
}
