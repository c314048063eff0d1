import type { Span } from '@opentelemetry/api';
import { errorText, safeLine } from '../errors/error-text.js';
import { requestIn } from '../errors/handler-errors.js';
import type { Claim } from '../model/job.js';
import { LIMITS } from '../model/limits.js';
import { type Settings, settingsOf } from '../model/settings.js';
import { shorten } from '../model/text.js';
import { LONGEST_TIMER_MS } from '../model/waiting.js';
import { countEnd, countStart } from '../telemetry/metrics.js';
import { endSpan, inSpan, startAttemptSpan } from '../telemetry/spans.js';
import { jobOf } from '../write/claim.js';
import type { ClaimedJob } from '../write/claim-statement.js';
import type { ProgressReport } from '../write/heartbeat.js';
import type { Outcome } from '../write/outcomes.js';
import type { PendingClaim } from './claimer.js';
import { inCleanContext } from './clean-context.js';
import { handlerContext } from './handler-context.js';
import type { JobHandler } from './options.js';

/** How long an aborted handler keeps its slot, so that a job seldom runs twice at once. */
const SETTLE_MS = 30_000;
/** Shorter at a stop: 25 seconds of grace and this fit in the 30 that most platforms allow. */
const SETTLE_AT_STOP_MS = 2_000;

/** One run of a handler. Once its signal is aborted, what the handler returns or throws no longer counts. */
export class Attempt implements Claim {
  readonly jobId: string;
  readonly token: string;
  readonly type: string;
  readonly workspaceId: string;
  /** Whether it holds the process's permit to run a suspect. */
  readonly isSuspect: boolean;
  /** When, on this process's monotonic clock, the claim lapses unless renewed. */
  lapsesAt: number;
  /** Undefined while undecided. Null when there is nothing to record, because the claim was lost. */
  outcome: Outcome | null | undefined;
  readonly #number: number;
  readonly #earlierFailures: number;
  readonly #isLast: boolean;
  readonly #onEnd: (attempt: Attempt) => void;
  // Made on first use: most handlers never ask, and it costs more than the rest of an attempt.
  #controller: AbortController | undefined;
  #timer: NodeJS.Timeout | undefined;
  #hasEnded = false;
  #running: { since: number; span: Span } | undefined;
  /** It is made safe only when a heartbeat wants it, since a handler may report very often. */
  #progress: { reported: unknown; safe?: string } | undefined;

  constructor(job: ClaimedJob, { token, lapsesAt, suspectId }: PendingClaim, onEnd: (attempt: Attempt) => void) {
    this.jobId = job.jobId;
    this.#number = job.attempts;
    this.#earlierFailures = job.failures;
    this.token = token;
    this.type = job.type;
    this.workspaceId = job.workspaceId;
    this.isSuspect = job.jobId === suspectId;
    this.lapsesAt = lapsesAt;
    this.#isLast = job.attempts >= job.maxAttempts;
    this.#onEnd = onEnd;
  }

  get #abortController(): AbortController {
    this.#controller ??= new AbortController();
    return this.#controller;
  }

  async run(handler: JobHandler, job: ClaimedJob, settings: Settings): Promise<void> {
    // It was cut short while it waited for its turn to start.
    if (this.outcome !== undefined) return this.#end();
    const { timeoutMs } = settingsOf(settings, this.type);
    this.#timer = setTimeout(() => this.#timeOut(timeoutMs), Math.min(timeoutMs, LONGEST_TIMER_MS));
    const context = handlerContext(
      () => this.#abortController.signal,
      (reported) => {
        this.#progress = { reported };
      },
    );
    try {
      await inCleanContext(() => {
        const span = startAttemptSpan(job);
        this.#running = { since: performance.now(), span };
        countStart(job.type, job.waitedSeconds);
        return inSpan(span, () => handler(jobOf(job), context));
      });
      if (this.outcome === undefined)
        this.outcome = {
          kind: 'completed',
          jobId: this.jobId,
          token: this.token,
          hasUniqueKey: job.uniqueKey !== null,
        };
    } catch (thrown) {
      if (this.outcome === undefined) this.outcome = this.#outcomeOf(thrown, settings);
    }
    // A process that was paused learns here first that another may have the job. Its outcome counts only if none has.
    if (performance.now() > this.lapsesAt)
      this.#abortController.abort(new DOMException('The claim has expired.', 'AbortError'));
    this.#end();
  }

  progressReport({ redact }: Settings): ProgressReport | undefined {
    const progress = this.#progress;
    if (!progress) return undefined;
    progress.safe ??= shorten(safeLine(progress.reported, redact), LIMITS.progressLength);
    return { jobId: this.jobId, token: this.token, line: progress.safe };
  }

  #outcomeOf(thrown: unknown, { redact }: Settings): Outcome {
    const request = requestIn(thrown);
    if (request?.kind === 'postpone')
      return { kind: 'postponed', jobId: this.jobId, token: this.token, delayMs: request.delayMs };
    return this.#failure(errorText(thrown, redact), request?.kind === 'giveUp', thrown);
  }

  #failure(error: string, isPermanent: boolean, thrown?: unknown): Outcome {
    const { jobId, token, type, workspaceId } = this;
    const failures = this.#earlierFailures + 1;
    return {
      kind: 'failed',
      jobId,
      token,
      attempts: this.#number,
      failures,
      type,
      workspaceId,
      error,
      thrown,
      isFinal: isPermanent || this.#isLast,
    };
  }

  #timeOut(timeoutMs: number): void {
    const message = `The attempt timed out after ${timeoutMs} ms.`;
    this.#cutShort(this.#failure(message, false), new DOMException(message, 'TimeoutError'), SETTLE_MS);
  }

  interrupt(): void {
    const interrupted: Outcome = { kind: 'interrupted', jobId: this.jobId, token: this.token };
    const outcome = this.outcome === undefined ? interrupted : this.outcome;
    this.#cutShort(outcome, new DOMException('The worker is stopping.', 'AbortError'), SETTLE_AT_STOP_MS);
  }

  /** For when the host has aborted the job. It may be told of that many times. */
  abort(): void {
    if (this.outcome === null) return;
    const aborted: Outcome = { kind: 'aborted', jobId: this.jobId, token: this.token };
    if (this.outcome === undefined)
      this.#cutShort(aborted, new DOMException('The job was aborted.', 'AbortError'), SETTLE_MS);
    else this.outcome = aborted;
  }

  loseClaim(): void {
    this.#cutShort(
      null,
      new DOMException('The worker could not renew its claim on this job.', 'AbortError'),
      SETTLE_MS,
    );
  }

  #cutShort(outcome: Outcome | null, reason: DOMException, settleMs: number): void {
    if (this.#hasEnded) return;
    this.outcome = outcome;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#end(), settleMs).unref();
    this.#abortController.abort(reason);
  }

  #end(): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    clearTimeout(this.#timer);
    if (this.#running) {
      const error = this.outcome?.kind === 'failed' ? this.outcome.error : undefined;
      endSpan(this.#running.span.setAttribute('workqueue.outcome', this.outcome?.kind ?? 'lost'), error);
      countEnd(this.type, (performance.now() - this.#running.since) / 1000, error !== undefined);
    }
    this.#onEnd(this);
  }
}
