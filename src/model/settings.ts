import type { Log } from '../errors/log.js';
import { defaultBackoffMs } from './backoff.js';
import type { StoredJob } from './job.js';
import { CENTURY_MS } from './limits.js';
import { show } from './text.js';

/** Limits on a type over all workers. */
export interface TypeLimits {
  /** How many of its jobs may run at once. */
  maxRunning?: number | undefined;
  /** The same, in each workspace. */
  maxRunningPerWorkspace?: number | undefined;
  /** At most `starts` of its jobs start in any `perMs`. */
  rateLimit?: { starts: number; perMs: number } | undefined;
}

export interface TypeOptions extends TypeLimits {
  /** 25 unless set. A job's own `maxAttempts` wins. */
  maxAttempts?: number | undefined;
  /** The wait before the next attempt, given how many have failed. */
  backoffMs?: ((failures: number) => number) | undefined;
  /** How long one attempt may take. An hour unless set. */
  timeoutMs?: number | undefined;
  /** How long due work may wait before the type is no longer healthy. Five minutes unless set. */
  slowAfterMs?: number | undefined;
}

export type TypeSettings = TypeLimits & {
  [Key in Exclude<keyof TypeOptions, keyof TypeLimits>]-?: NonNullable<TypeOptions[Key]>;
};

export const TYPE_DEFAULTS: TypeSettings = {
  maxAttempts: 25,
  backoffMs: defaultBackoffMs,
  timeoutMs: 3_600_000,
  slowAfterMs: 300_000,
};

/** What the host chose for the whole queue, checked. */
export interface Settings {
  types: Map<string, TypeSettings>;
  /** Undefined unless set, and then what is stored stands. */
  retentionMs: number | undefined;
  deadRetentionMs: number | undefined;
  redact: ((text: string) => string) | undefined;
  onJobDead: ((job: StoredJob) => unknown) | undefined;
  log: Log;
}

export function settingsOf(settings: Settings, type: string): TypeSettings {
  return settings.types.get(type) ?? TYPE_DEFAULTS;
}

/** The type's backoff, or the default one if the host's function is no use: a job must not be stranded. */
export function retryDelayMs(settings: Settings, type: string, failures: number): number {
  try {
    const delay: unknown = settingsOf(settings, type).backoffMs(failures);
    if (typeof delay === 'number' && delay >= 0 && delay <= CENTURY_MS) return delay;
    // An async function's rejection would otherwise end the process.
    Promise.resolve(delay).catch(() => {});
    throw new Error(`Expected milliseconds between 0 and 100 years, got ${show(delay)}.`);
  } catch (error) {
    settings.log.error(`backoffMs of type "${type}" failed, so the default backoff is used`, error);
    return defaultBackoffMs(failures);
  }
}
