import type { JobContext } from './options.js';

/** What a handler is given beside its job. Its signal is made on first use, since that costs more than the rest of an attempt. */
export class HandlerContext implements JobContext {
  /**
   * An own property, so that spreading the context keeps it. All contexts share the one getter, because V8 keeps
   * a getter, and the job that it closes over, until a full collection.
   */
  static readonly #SIGNAL: PropertyDescriptor = {
    enumerable: true,
    configurable: true,
    get(this: HandlerContext): AbortSignal {
      return this.#signalOf();
    },
  };

  declare readonly signal: AbortSignal;
  readonly progress: JobContext['progress'];
  readonly #signalOf: () => AbortSignal;

  constructor(signalOf: () => AbortSignal, progress: JobContext['progress']) {
    this.#signalOf = signalOf;
    this.progress = progress;
    Object.defineProperty(this, 'signal', HandlerContext.#SIGNAL);
  }
}
