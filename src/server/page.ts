import { createHash } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { gzipSync } from 'node:zlib';
import * as v from 'valibot';
import { object, parse } from '../validation/input.js';
import { SCRIPT, STYLE } from './page.generated.js';

export interface WorkQueuePageOptions {
  /** Where the schema is served, on the page's own origin. "/graphql" unless set. */
  graphqlUrl?: string | undefined;
  /** The host's own route for backlog actions, on the page's origin. Without it the page only reads. */
  actionsUrl?: string | undefined;
}

const sameOrigin = v.pipe(
  v.string('must be a string'),
  v.trim(),
  v.regex(/^(?![a-z][a-z\d+.-]*:|[/\\]{2})\S+$/i, 'must be a path on the same origin, such as "/graphql"'),
);

const pageOptions = v.optional(
  object({ graphqlUrl: v.optional(sameOrigin, '/graphql'), actionsUrl: v.optional(sameOrigin) }),
  {},
);

function hashOf(text: string): string {
  return createHash('sha256').update(text).digest('base64');
}

/**
 * A Node request listener that serves the page, which holds no data and so needs no viewer.
 * It is one document that keeps its state in the query string, so it works under any path.
 */
export function createWorkQueuePage(
  options?: WorkQueuePageOptions,
): (request: IncomingMessage, response: ServerResponse) => void {
  const config = JSON.stringify(parse('createWorkQueuePage', pageOptions, options)).replaceAll('<', '\\u003c');
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Work queue</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
<script type="application/json" id="config">${config}</script>
<div id="app"><noscript>The work queue page needs JavaScript.</noscript></div>
<script type="module">${SCRIPT}</script>
</html>`;
  const gzipped = gzipSync(html, { level: 9 });
  const headers = {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': `default-src 'none'; script-src 'sha256-${hashOf(SCRIPT)}'; style-src 'sha256-${hashOf(STYLE)}'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'`,
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'same-origin',
    'cache-control': 'no-cache',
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
