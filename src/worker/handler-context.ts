import type { JobContext } from './options.js';

/** A symbol and not a private field, so that the signal is also found through a proxy or a prototype. */
const SIGNAL_OF: unique symbol = Symbol('signalOf');

/**
 * An own property, so that spreading the context keeps it. All contexts share the one getter, because V8 keeps
 * a getter, and the job that it closes over, until a full collection.
 */
const SIGNAL: PropertyDescriptor = {
  enumerable: true,
  configurable: true,
  get(this: { [SIGNAL_OF]: () => AbortSignal }): AbortSignal {
    return this[SIGNAL_OF]();
  },
};

/** What a handler is given beside its job. Its signal is made on first use, since that costs more than the rest of an attempt. */
export function handlerContext(signalOf: () => AbortSignal, progress: JobContext['progress']): JobContext {
  const context = Object.defineProperty({ progress }, SIGNAL_OF, { value: signalOf });
  return Object.defineProperty(context, 'signal', SIGNAL) as JobContext;
}
