import type { VNode } from 'preact';
import type { Attempt, JobDetails } from '../data/replies.js';
import { count, duration, number, words } from '../format.js';
import { Badge, Time, type Tone } from './cells.js';

const OUTCOMES: Record<Attempt['outcome'], [Tone, explanation?: string]> = {
  COMPLETED: ['good'],
  FAILED: ['bad'],
  RESCUED: ['bad'],
  INTERRUPTED: ['warn', 'Its worker was stopped. This does not count as a failure.'],
  POSTPONED: ['info', 'Its handler asked to go on later. This does not count as a failure.'],
  ABORTED: ['plain'],
};

function AttemptLine({ attempt, asOf }: { attempt: Attempt; asOf: string }): VNode {
  const { startedAt, endedAt, outcome, agent, error } = attempt;
  const [tone, explanation] = OUTCOMES[outcome];
  return (
    <li>
      <strong>Attempt {number(attempt.number)}</strong> <Badge tone={tone}>{words(outcome)}</Badge>{' '}
      <span class="muted">
        Started <Time time={startedAt} asOf={asOf} /> on {agent}, and took{' '}
        {duration((Date.parse(endedAt) - Date.parse(startedAt)) / 1000)}. {explanation}
      </span>
      {error && <code class="whole-error">{error}</code>}
    </li>
  );
}

/** The attempts that have ended, newest first, each with its whole error. */
export function Attempts({ job, asOf }: { job: JobDetails; asOf: string }): VNode {
  const { history, lastError } = job;
  const ended = job.attempts - (job.__typename === 'ProcessingJob' ? 1 : 0);
  if (ended === 0) return <p class="empty">No attempt has ended yet.</p>;
  const isErrorUntold = lastError !== null && history.every(({ error }) => error === null);
  return (
    <ol class="lines" aria-label="Attempts">
      {history.map((attempt) => (
        <AttemptLine key={attempt.number} attempt={attempt} asOf={asOf} />
      ))}
      {ended > history.length && (
        <li>
          <span class="muted">
            There is no record of {count(ended - history.length, 'earlier attempt')}.{' '}
            {isErrorUntold && 'The last error was:'}
          </span>
          {isErrorUntold && <code class="whole-error">{lastError}</code>}
        </li>
      )}
    </ol>
  );
}
