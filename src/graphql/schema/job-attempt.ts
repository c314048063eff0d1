import type { AttemptOutcome, EndedAttempt } from '../../read/history.js';
import { MAX_LENGTH, shortenedError } from './error-field.js';
import { nonNull, nullable } from './fields.js';
import type { Ref, SchemaContext } from './schema-context.js';

const OUTCOMES: Record<Uppercase<AttemptOutcome>, { description: string }> = {
  COMPLETED: { description: 'Its handler returned.' },
  FAILED: { description: 'Its handler threw, or it timed out.' },
  RESCUED: { description: 'Its worker stopped answering.' },
  INTERRUPTED: { description: 'Its worker was stopped.' },
  POSTPONED: { description: 'Its handler threw RetryLater.' },
  ABORTED: { description: 'The host aborted the job.' },
};

export function addJobAttempt({ builder, time }: SchemaContext): Ref<EndedAttempt> {
  const outcome = builder.enumType('AttemptOutcome', { description: 'How an attempt ended.', values: OUTCOMES });
  return builder.objectRef<EndedAttempt>('JobAttempt').implement({
    description: 'One run of a job that has ended.',
    fields: (t) => ({
      number: t.exposeInt('number', nonNull('1 for the first.')),
      startedAt: time(t, 'When it was claimed.', (attempt) => attempt.startedAt),
      endedAt: time(t, 'When its outcome was recorded.', (attempt) => attempt.endedAt),
      outcome: t.field({
        type: outcome,
        ...nonNull('How it ended.'),
        resolve: (attempt) => attempt.outcome.toUpperCase() as Uppercase<AttemptOutcome>,
      }),
      agent: t.exposeString('agent', nonNull('The agent that ran it.')),
      error: t.string({
        ...nullable('Its error, with secrets removed. Null unless it failed or was rescued.'),
        args: { maxLength: t.arg.int(MAX_LENGTH) },
        resolve: ({ error }, args) => shortenedError('error', error, args),
      }),
    }),
  });
}
