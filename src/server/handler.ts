import { createYoga, type Plugin, type YogaServerInstance } from 'graphql-yoga';
import * as v from 'valibot';
import type { Awaitable, Viewer } from '../graphql/host.js';
import { createStandaloneSchema, type LoadIncidents } from '../graphql/standalone-schema.js';
import { type ReadableQueue, readableQueue } from '../read/reader.js';
import { boolean, callback, list, object, parse } from '../validation/input.js';
import { Admission } from './admission.js';
import { Executor } from './execution.js';
import { GRAPHIQL } from './graphiql.js';
import { maskError } from './request-errors.js';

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
    (value) => /^https?:$/.test(URL.parse(value as string)?.protocol ?? ''),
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

/** Replies hold one workspace's data, are current only when read, and may be read only by the origin that asked. */
const replyHeaders: Plugin = {
  onResponse({ response: { headers } }) {
    headers.set('cache-control', 'no-store');
    headers.set('x-content-type-options', 'nosniff');
    headers.set('vary', 'Origin, Access-Control-Request-Headers');
  },
};

/** Yoga's health check cannot be turned off, and says 200 whatever the database's state. No address ends like this. */
const NO_ADDRESS = '\n';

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
  const { log } = reader.settings;
  const standalone = createStandaloneSchema(reader, loadIncidents);
  const admission = new Admission(viewer);
  const executor = new Executor(standalone, log);
  const execution: Plugin = {
    onParams: ({ setParamsHandler }) =>
      setParamsHandler(({ params, request }) => executor.answer(params, admission.senderOf(request))),
  };

  return createYoga<object, object>({
    schema: standalone.schema,
    graphqlEndpoint: path,
    healthCheckEndpoint: NO_ADDRESS,
    // Given the list itself, Yoga would answer an unlisted origin with "null", which a sandboxed frame has.
    cors: ({ headers }) => {
      const origin = headers.get('origin') ?? '';
      return allowedOrigins.includes(origin) && { origin, credentials: true, methods: ['GET', 'POST'] };
    },
    ...(graphiql ? GRAPHIQL : { graphiql: false }),
    landingPage: false,
    multipart: false,
    maxRequestBodySize: false,
    parserAndValidationCache: false,
    logging: false,
    requestId: false,
    maskedErrors: { maskError: (error) => maskError(error, log) },
    plugins: [admission.plugin, execution, replyHeaders],
  });
}
