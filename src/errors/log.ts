import { errorText } from './error-text.js';

/** The part of pino's interface that the queue uses. */
export interface Logger {
  warn(fields: object, message: string): unknown;
  error(fields: object, message: string): unknown;
}

const REPEAT_MS = 30_000;

/** Passes faults to the host's logger without secrets, without flooding it, and without trusting it. */
export class Log {
  readonly #logger: Logger;
  readonly #redact: ((text: string) => string) | undefined;
  readonly #recent = new Map<string, { at: number; repeats: number }>();

  constructor(logger: Logger, redact: ((text: string) => string) | undefined) {
    this.#logger = logger;
    this.#redact = redact;
  }

  warn(message: string, fields: object): void {
    this.#write('warn', message, () => fields);
  }

  error(message: string, error: unknown): void {
    // Only the text goes out: an error object carries its query and bound values.
    this.#write('error', message, () => ({ error: errorText(error, this.#redact) }));
  }

  #write(level: keyof Logger, message: string, fields: () => object): void {
    const now = performance.now();
    const last = this.#recent.get(message);
    if (last && now - last.at < REPEAT_MS) {
      last.repeats += 1;
      return;
    }
    this.#recent.set(message, { at: now, repeats: 0 });
    const repeats = last?.repeats ? { repeats: last.repeats } : {};
    const send = async (): Promise<unknown> =>
      this.#logger[level]({ ...fields(), ...repeats }, `workqueue: ${message}`);
    // A broken logger has nowhere to be reported.
    send().catch(() => {});
  }
}
