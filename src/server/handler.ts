import { GraphQLError, type ValidationRule } from 'graphql';
import { createYoga, type Plugin, type YogaInitialContext, type YogaServerInstance } from 'graphql-yoga';
import * as v from 'valibot';
import type { Log } from '../errors/log.js';
import type { Awaitable, Viewer } from '../graphql/host.js';
import { createStandaloneSchema, type LoadIncidents } from '../graphql/standalone-schema.js';
import { boolean, callback, list, object, parse } from '../model/input.js';
import { type ReadableQueue, readableQueue } from '../read/reader.js';
import { bodyLimit } from './body-limit.js';
import { compiledExecution } from './execution.js';
import { GRAPHIQL } from './graphiql.js';
import { shapeLimits } from './query-limits.js';

export interface WorkQueueHandlerOptions {
  queue: ReadableQueue;
  /** Who is asking, or null for nobody. */
  viewer: (request: Request) => Awaitable<Viewer | null | undefined>;
  /** Gives the incidents that exist, in any order. */
  loadIncidents: LoadIncidents;
  /** The path that it answers on. "/graphql" unless set. */
  path?: string | undefined;
  /** Other origins whose pages may read replies, with credentials. None unless set. */
  allowedOrigins?: readonly string[] | undefined;
  /** Shows GraphiQL to a browser. It needs the optional package `@graphql-yoga/render-graphiql`. */
  graphiql?: boolean | undefined;
}

const origin = v.pipe(
  v.custom<string>(
    (value) => /^https?:$/.test(URL.canParse(value as string) ? new URL(value as string).protocol : ''),
    'must be an origin such as "https://app.example.com"',
  ),
  v.transform((value) => new URL(value).origin),
);

const handlerOptions = object({
  queue: readableQueue,
  viewer: callback<WorkQueueHandlerOptions['viewer']>(),
  loadIncidents: callback<LoadIncidents>(),
  path: v.optional(v.pipe(v.string('must be a string'), v.startsWith('/', 'must start with "/"')), '/graphql'),
  allowedOrigins: v.optional(list(origin, 1000), []),
  graphiql: v.optional(boolean, false),
});

/** Replies hold one workspace's data, and are current only when read. */
const noStore: Plugin = {
  onResponse: ({ response }) => response.headers.set('cache-control', 'no-store'),
};

const queriesOnly: ValidationRule = (context) => ({
  OperationDefinition(node) {
    if (node.operation === 'query') return;
    context.reportError(
      new GraphQLError(`The work queue has queries only, and no ${node.operation}s.`, { nodes: node }),
    );
  },
});

/** Lets through the errors that were raised for the client, and replaces and logs the rest. */
function masking(log: Log): (error: unknown) => Error {
  return (error) => {
    let cause = error;
    while (cause instanceof GraphQLError && cause.originalError) cause = cause.originalError;
    // One with a path and no code is about a value that the schema could not carry, which is our fault or the host's.
    if (cause instanceof GraphQLError && (!cause.path || cause.extensions?.code)) return error as GraphQLError;
    log.error('a GraphQL request failed', cause);
    const { nodes, path } = error instanceof GraphQLError ? error : ({} as Partial<GraphQLError>);
    return new GraphQLError('Unexpected error.', {
      nodes,
      path,
      extensions: { code: 'INTERNAL_SERVER_ERROR', unexpected: true },
    });
  };
}

/** A Yoga instance: a Node request listener that also has `.fetch`. */
export function createWorkQueueHandler(options: WorkQueueHandlerOptions): YogaServerInstance<object, object> {
  const {
    queue: reader,
    viewer,
    loadIncidents,
    path,
    allowedOrigins,
    graphiql,
  } = parse('createWorkQueueHandler', handlerOptions, options);
  return createYoga<object, object>({
    schema: createStandaloneSchema(reader, (context) => viewer((context as YogaInitialContext).request), loadIncidents),
    graphqlEndpoint: path,
    cors: allowedOrigins.length > 0 && { origin: allowedOrigins, credentials: true, methods: ['GET', 'POST'] },
    ...(graphiql ? GRAPHIQL : { graphiql: false }),
    landingPage: false,
    multipart: false,
    maxRequestBodySize: false,
    logging: false,
    maskedErrors: { maskError: masking(reader.settings.log) },
    plugins: [
      bodyLimit,
      shapeLimits,
      { onValidate: ({ addValidationRule }) => addValidationRule(queriesOnly) },
      compiledExecution(),
      noStore,
    ],
  });
}
