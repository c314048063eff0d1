import { createHash } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { gzipSync } from 'node:zlib';
import * as v from 'valibot';
import { CONSOLE, Log } from '../errors/log.js';
import type { Awaitable } from '../graphql/host.js';
import { callback, list, object, parse } from '../validation/input.js';
import { SCRIPT, STYLE } from './page.generated.js';

const ACTIONS = ['promote', 'demote', 'cancel', 'resume', 'pause', 'unpause', 'abort'] as const;
const DEFAULT_ACTIONS = ACTIONS.slice(0, 4);

export interface WorkQueuePageOptions {
  /** Where the schema is served, on the page's own origin. "/graphql" unless set. */
  graphqlUrl?: string | undefined;
  /** The host's own route for actions, on the page's origin. Without it the page only reads. */
  actionsUrl?: string | undefined;
  /** The actions that the route takes, and so that the page offers. Promote, demote, cancel and resume unless set. */
  actions?: readonly (typeof ACTIONS)[number][] | undefined;
  /** Gives the headers, such as a CSRF token, that the page served for this request sends with each of its own. */
  headers?: ((request: IncomingMessage) => Awaitable<Record<string, string>>) | undefined;
}

const sameOrigin = v.pipe(
  v.string('must be a string'),
  v.trim(),
  v.regex(/^(?![a-z][a-z\d+.-]*:|[/\\]{2})\S+$/i, 'must be a path on the same origin, such as "/graphql"'),
);

const pageOptions = v.optional(
  v.pipe(
    object({
      graphqlUrl: v.optional(sameOrigin, '/graphql'),
      actionsUrl: v.optional(sameOrigin),
      actions: v.optional(list(v.picklist(ACTIONS, `must be one of ${ACTIONS.join(', ')}`), 100)),
      headers: v.optional(callback<NonNullable<WorkQueuePageOptions['headers']>>()),
    }),
    v.check(
      ({ actions, actionsUrl }) => !actions || actionsUrl !== undefined,
      'must have "actionsUrl" beside "actions"',
    ),
  ),
  {},
);

const requestHeaders = v.record(v.string(), v.string('must be a string'), 'must give an object');

function hashOf(text: string): string {
  return createHash('sha256').update(text).digest('base64');
}

function documentWith(config: object): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Work queue</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
<script type="application/json" id="config">${JSON.stringify(config).replaceAll('<', '\\u003c')}</script>
<div id="app"><noscript>The work queue page needs JavaScript.</noscript></div>
<script type="module">${SCRIPT}</script>
</html>`;
}

type Listener = (request: IncomingMessage, response: ServerResponse) => void;

function serving(html: string, cacheControl: string): Listener {
  const gzipped = gzipSync(html);
  const headers = {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': `default-src 'none'; script-src 'sha256-${hashOf(SCRIPT)}'; style-src 'sha256-${hashOf(STYLE)}'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'`,
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'same-origin',
    'cache-control': cacheControl,
    vary: 'accept-encoding',
    etag: `W/"${hashOf(html)}"`,
  };
  return (request, response) => {
    if (request.method !== 'GET' && request.method !== 'HEAD') response.writeHead(405, { allow: 'GET, HEAD' }).end();
    else if (request.headers['if-none-match'] === headers.etag) response.writeHead(304, headers).end();
    else if (!request.headers['accept-encoding']?.includes('gzip')) response.writeHead(200, headers).end(html);
    else response.writeHead(200, { ...headers, 'content-encoding': 'gzip' }).end(gzipped);
  };
}

/**
 * A Node request listener that serves the page, which holds no data and so needs no viewer.
 * It is one document that keeps its state in the query string, so it works under any path.
 */
export function createWorkQueuePage(options?: WorkQueuePageOptions): Listener {
  const {
    graphqlUrl,
    actionsUrl,
    actions = DEFAULT_ACTIONS,
    headers,
  } = parse('createWorkQueuePage', pageOptions, options);
  const config = { graphqlUrl, ...(actionsUrl && { actionsUrl, actions }) };
  if (!headers) return serving(documentWith(config), 'no-cache');

  const log = new Log(CONSOLE, undefined);
  // This document holds one person's token, so nothing may keep it.
  return async (request, response) => {
    try {
      const given = parse('createWorkQueuePage: headers', requestHeaders, await headers(request));
      serving(documentWith({ ...config, headers: given }), 'no-store')(request, response);
    } catch (error) {
      log.error('could not get the headers for the page', error);
      response.writeHead(500, { 'content-type': 'text/plain' }).end('The page could not be served.');
    }
  };
}
