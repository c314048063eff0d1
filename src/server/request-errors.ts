import { GraphQLError } from 'graphql';
import type { Log } from '../errors/log.js';
import { BusyError } from '../model/fair-semaphore.js';

/** The GraphQL over HTTP specification asks for this status, unless the client accepts only plain JSON. */
const BAD_REQUEST = { spec: true, status: 400 };

/** Refuses a request as a whole. */
export function requestError(message: string, http: object = BAD_REQUEST): GraphQLError {
  return new GraphQLError(message, { extensions: { code: 'BAD_USER_INPUT', http } });
}

export function refuseQuery(what: string, limit: number): never {
  throw requestError(`The query exceeds the ${what} limit of ${limit}.`);
}

/** Gives an error from graphql-js the code and status that clients of Yoga know. */
export function withCode(error: GraphQLError, code: string): GraphQLError {
  Object.assign(error.extensions, { code, http: BAD_REQUEST, ...error.extensions });
  return error;
}

/** Lets through an error that was raised for the client, and replaces and logs any other. */
export function maskError(error: unknown, log: Log): GraphQLError {
  if (error instanceof BusyError) {
    const http = { status: 429, headers: { 'retry-after': '1' } };
    return new GraphQLError(error.message, { extensions: { code: 'TOO_MANY_REQUESTS', http } });
  }
  let cause = error;
  while (cause instanceof GraphQLError && cause.originalError) cause = cause.originalError;
  // One with a path and no code is about a value that the schema could not carry, which is our fault or the host's.
  if (cause instanceof GraphQLError && (!cause.path || cause.extensions?.code)) return error as GraphQLError;
  log.error('a GraphQL request failed', cause);
  const { nodes, path } = error instanceof GraphQLError ? error : ({} as Partial<GraphQLError>);
  return new GraphQLError('Unexpected error.', {
    nodes,
    path,
    extensions: { code: 'INTERNAL_SERVER_ERROR', ...(!path && { http: { status: 500 } }) },
  });
}
