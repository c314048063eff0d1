import { CENTURY_MS } from '../model/limits.js';
import { show } from '../model/text.js';
import { isObject } from './error-details.js';
import { chainOf } from './error-text.js';

/** What a handler asks for by throwing one of the errors below. */
export type HandlerRequest = { kind: 'giveUp' } | { kind: 'postpone'; delayMs: number };

/** A shared symbol and not `instanceof`, so that an error from another copy of this package is recognized too. */
const REQUEST = Symbol.for('workqueue.request');

function markWith(error: Error, request: HandlerRequest): void {
  Object.defineProperty(error, REQUEST, { value: request });
}

/** Throw this from a handler to give up on the job at once, whatever attempts remain. */
export class PermanentError extends Error {
  override readonly name: string = 'PermanentError';

  constructor(message?: string, options?: ErrorOptions) {
    super(message, options);
    markWith(this, { kind: 'giveUp' });
  }
}

/** Throw this from a handler to have the job run again after `ms`. It is no failure, and uses up no attempt. */
export class RetryLater extends Error {
  override readonly name: string = 'RetryLater';

  constructor(ms: number) {
    if (typeof ms !== 'number' || !(ms <= CENTURY_MS)) {
      throw new TypeError(`RetryLater: expected a number of milliseconds, up to 100 years, got ${show(ms)}.`);
    }
    // A delay that was worked out from a time is negative once that time has passed.
    const delayMs = Math.max(ms, 0);
    super(`The job is to run again in ${delayMs} ms.`);
    markWith(this, { kind: 'postpone', delayMs });
  }
}

/** The request of the thrown value, or else of the first of its causes that has one. */
export function requestIn(thrown: unknown): HandlerRequest | undefined {
  try {
    // The causes of an AggregateError are several faults, and one of them does not speak for the rest.
    const links = chainOf(thrown, { withAggregated: false });
    const marked = links.find((link) => isObject(link) && REQUEST in link);
    return Object(marked)[REQUEST];
  } catch {
    // Anything can be thrown, even an object whose getters throw.
    return undefined;
  }
}
