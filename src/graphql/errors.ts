import { GraphQLError } from 'graphql';
import type { Log } from '../errors/log.js';
import { BusyError } from '../model/fair-semaphore.js';
import { LIMITS } from '../model/limits.js';
import { outageOf } from '../read/reader.js';
import { InputError, parse, type Schema } from '../validation/input.js';

type Code =
  | 'UNAUTHENTICATED'
  | 'FORBIDDEN'
  | 'BAD_USER_INPUT'
  | 'INCIDENTS_UNAVAILABLE'
  | 'DATABASE_UNAVAILABLE'
  | 'TIMEOUT'
  | 'TOO_MANY_REQUESTS';

/** An error that the client can act on, and so is not masked. */
export function clientError(code: Code, message: string): GraphQLError {
  return new GraphQLError(message, { extensions: { code } });
}

/** Gives a failed read a code of its own where the client can act on it. The details go to the log alone. */
export function readError(error: unknown, log: Log): unknown {
  if (error instanceof BusyError) return clientError('TOO_MANY_REQUESTS', error.message);
  const outage = outageOf(error);
  if (!outage) return error;
  log.error('could not read from the database', error);
  return outage === 'timeout'
    ? clientError('TIMEOUT', `The database did not answer within the limit of ${LIMITS.readMs} ms.`)
    : clientError('DATABASE_UNAVAILABLE', 'The database cannot be read right now. Try again shortly.');
}

/** GraphQL clients send null for what they leave out. */
function withoutNulls(args: object): object {
  const given = Object.entries(args).filter(([, value]) => value !== null && value !== undefined);
  return Object.fromEntries(given.map(([key, value]) => [key, key === 'filter' ? withoutNulls(value) : value]));
}

export function parseArguments<Output>(field: string, schema: Schema<Output>, args: object): Output {
  try {
    return parse(field, schema, withoutNulls(args));
  } catch (error) {
    throw error instanceof InputError ? clientError('BAD_USER_INPUT', error.message) : error;
  }
}
