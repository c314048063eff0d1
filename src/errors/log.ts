import { errorText } from './error-text.js';
import { causeOf } from './signature.js';

/** The part of pino's interface that the queue uses. */
export interface Logger {
  warn(fields: object, message: string): unknown;
  error(fields: object, message: string): unknown;
}

export const CONSOLE: Logger = {
  warn: (fields, message) => console.warn(message, JSON.stringify(fields)),
  error: (fields, message) => console.error(message, JSON.stringify(fields)),
};

const REPEAT_MS = 30_000;
/** Past this many different entries in that time, new ones are written without being remembered. */
const MOST_REMEMBERED = 10_000;

interface Entry {
  level: keyof Logger;
  message: string;
  /** Called only if the entry is written. */
  fields: () => object;
}

interface Remembered {
  latest: Entry | undefined;
  repeats: number;
  timer: NodeJS.Timeout;
}

/**
 * Passes faults to the host's logger without secrets, without flooding it, and without trusting it. The first entry of
 * each message and cause is written at once. Those that follow within 30 seconds are summed up in one, with `repeats`.
 */
export class Log {
  readonly #logger: Logger;
  readonly #redact: ((text: string) => string) | undefined;
  readonly #recent = new Map<string, Remembered>();

  constructor(logger: Logger, redact: ((text: string) => string) | undefined) {
    this.#logger = logger;
    this.#redact = redact;
  }

  warn(message: string, fields: object): void {
    this.add('', { level: 'warn', message, fields: () => fields });
  }

  error(message: string, error: unknown): void {
    // Only the text goes out: an error object carries its query and bound values.
    const text = errorText(error, this.#redact);
    this.add(causeOf('', text).signature, { level: 'error', message, fields: () => ({ error: text }) });
  }

  add(cause: string, entry: Entry): void {
    const key = `${entry.message}\0${cause}`;
    const remembered = this.#recent.get(key);
    if (remembered) {
      remembered.latest = entry;
      remembered.repeats += 1;
      return;
    }
    this.#write(entry, {});
    if (this.#recent.size < MOST_REMEMBERED) this.#remember(key);
  }

  #remember(key: string): void {
    const timer = setTimeout(() => {
      // A flood that goes on gets one line in each interval.
      if (this.#sumUp(key)) this.#remember(key);
    }, REPEAT_MS);
    this.#recent.set(key, { latest: undefined, repeats: 0, timer: timer.unref() });
  }

  /** Says whether there was anything to sum up. */
  #sumUp(key: string): boolean {
    const { latest, repeats, timer } = this.#recent.get(key) as Remembered;
    clearTimeout(timer);
    this.#recent.delete(key);
    if (latest) this.#write(latest, { repeats });
    return latest !== undefined;
  }

  /** Writes the sums that are still to come. */
  flush(): void {
    for (const key of this.#recent.keys()) this.#sumUp(key);
  }

  #write({ level, message, fields }: Entry, more: object): void {
    const send = async (): Promise<unknown> => this.#logger[level]({ ...fields(), ...more }, `workqueue: ${message}`);
    // A broken logger has nowhere to be reported.
    send().catch(() => {});
  }
}
