import { GraphQLError } from 'graphql';
import type { Plugin } from 'graphql-yoga';
import { LIMITS } from '../model/limits.js';

function check(bytes: number): void {
  if (bytes <= LIMITS.requestBytes) return;
  throw new GraphQLError(`The request body is larger than the limit of ${LIMITS.requestBytes} bytes.`, {
    extensions: { code: 'BAD_USER_INPUT', http: { status: 413 } },
  });
}

/**
 * The HTTP server holds a body to the length that it states, so only one that states none is
 * counted. Yoga's own limit pipes every body through a stream, which slows every request.
 */
export const bodyLimit: Plugin = {
  onRequestParse({ request, requestParser, setRequestParser, fetchAPI }) {
    const { url, method, headers } = request;
    if (headers.has('content-length')) return check(Number(headers.get('content-length')));
    if (!requestParser || !request.body) return;
    setRequestParser(async () => {
      const chunks: Uint8Array[] = [];
      let bytes = 0;
      // Leaving a `for await` early would destroy the socket before the refusal is sent.
      const reader = (request.body as ReadableStream<Uint8Array>).getReader();
      for (let next = await reader.read(); !next.done; next = await reader.read()) {
        bytes += Buffer.byteLength(next.value);
        check(bytes);
        chunks.push(Buffer.from(next.value));
      }
      return requestParser(new fetchAPI.Request(url, { method, headers, body: Buffer.concat(chunks) }));
    });
  },
};
