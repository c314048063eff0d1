import type postgres from 'postgres';
import * as v from 'valibot';
import { CONSOLE, type Logger } from '../errors/log.js';
import type { AnyPayloads, JobType, StoredJob } from '../model/job.js';
import { LIMITS } from '../model/limits.js';
import { type Settings, TYPE_DEFAULTS, type TypeOptions, type TypeSettings } from '../model/settings.js';
import { LEAST_RETENTION_MS } from '../model/time-windows.js';
import { boolean, byType, callback, duration, integer, object, type Schema } from './input.js';

/** A `postgres` client, with whatever custom types the host gave it. */
type HostClient = Pick<postgres.Sql, 'end'> & { unsafe: unknown; begin: unknown };

export interface WorkQueueOptions<Payloads = AnyPayloads> {
  /** A `postgres://` URL, or the host's own `postgres` client, which is left as it was and left open. */
  database: string | HostClient;
  types?: { [Type in JobType<Payloads>]?: TypeOptions } | undefined;
  /** How long dead, completed and cancelled jobs are kept. A day unless set, and never less. */
  retentionMs?: number | undefined;
  /** The same for dead jobs alone. `retentionMs` unless set. */
  deadRetentionMs?: number | undefined;
  /** Removes more from an error's text before it is stored or logged. The usual secrets are removed anyway. */
  redact?: ((text: string) => string) | undefined;
  /** Shaped like pino's. The console unless set. */
  logger?: Logger | undefined;
  /** Called at least once for each job that is given up on, in a process that runs a worker. */
  onJobDead?: ((job: StoredJob<Payloads>) => unknown) | undefined;
  /** False for PgBouncer in transaction mode. */
  prepare?: boolean | undefined;
}

interface CheckedOptions
  extends Pick<Settings, 'types'>,
    Partial<Pick<Settings, 'retentionMs' | 'deadRetentionMs' | 'redact' | 'onJobDead'>> {
  database: string | postgres.Sql;
  logger: Logger;
  prepare?: boolean | undefined;
}

function isLogger(logger: unknown): boolean {
  const { warn, error } = Object(logger);
  return typeof warn === 'function' && typeof error === 'function';
}

const jobLimit = integer(1, LIMITS.typeLimit);

const typeOptions: Schema<TypeSettings> = object({
  maxAttempts: v.optional(integer(1, LIMITS.attempts), TYPE_DEFAULTS.maxAttempts),
  backoffMs: v.optional(callback<TypeSettings['backoffMs']>(), () => TYPE_DEFAULTS.backoffMs),
  timeoutMs: v.optional(duration(1), TYPE_DEFAULTS.timeoutMs),
  slowAfterMs: v.optional(duration(1), TYPE_DEFAULTS.slowAfterMs),
  maxRunning: v.optional(jobLimit),
  maxRunningPerWorkspace: v.optional(jobLimit),
  rateLimit: v.optional(object({ starts: jobLimit, perMs: duration(1) })),
});

export const workQueueOptions: Schema<CheckedOptions> = object({
  // The refused value is not shown, because it may hold a password.
  database: v.pipe(
    v.unknown(),
    v.transform((database) => (typeof database === 'string' ? database.trim() : database) as string | postgres.Sql),
    v.check(
      (database) =>
        typeof database === 'string'
          ? /^postgres(?:ql)?:\/\//i.test(database)
          : typeof database === 'function' && 'batch' in database && 'options' in database,
      'must be a postgres:// URL or a client of postgres 4',
    ),
  ),
  types: v.optional(byType(typeOptions), {}),
  retentionMs: v.optional(duration(LEAST_RETENTION_MS)),
  deadRetentionMs: v.optional(duration(LEAST_RETENTION_MS)),
  redact: v.optional(callback<(text: string) => string>()),
  logger: v.optional(v.custom<Logger>(isLogger, 'must have the methods "warn" and "error"'), () => CONSOLE),
  onJobDead: v.optional(callback<(job: StoredJob) => unknown>()),
  prepare: v.optional(boolean),
});
