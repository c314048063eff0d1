import { GraphQLError } from 'graphql';
import { InputError, parse, type Schema } from '../model/input.js';

type Code = 'UNAUTHENTICATED' | 'FORBIDDEN' | 'BAD_USER_INPUT' | 'INCIDENTS_UNAVAILABLE';

/** An error that the client can act on, and so is not masked. */
export function clientError(code: Code, message: string): GraphQLError {
  return new GraphQLError(message, { extensions: { code } });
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
