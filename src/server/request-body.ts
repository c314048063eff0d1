import { LIMITS } from '../model/limits.js';
import { settledWithin } from '../model/waiting.js';
import { requestError } from './request-errors.js';

export interface SizedRequest {
  request: Request;
  /** Of its body, or of its address if it has none. */
  bytes: number;
}

function checkBytes(bytes: number): number {
  if (bytes <= LIMITS.requestBytes) return bytes;
  throw requestError(`The request body is larger than the limit of ${LIMITS.requestBytes} bytes.`, { status: 413 });
}

/**
 * The HTTP server holds a body to the length that it states, so only one that states none is read
 * here to be counted. Yoga's own limit pipes every body through a stream, which slows every request.
 */
export async function sizeRequest(request: Request, RequestClass: typeof Request): Promise<SizedRequest> {
  const { url, method, headers } = request;
  if (method === 'GET') return { request, bytes: checkBytes(url.length) };
  if (headers.has('content-length')) return { request, bytes: checkBytes(Number(headers.get('content-length'))) };
  if (!request.body) return { request, bytes: 0 };

  const chunks: Uint8Array[] = [];
  let bytes = 0;
  // Leaving a `for await` early would destroy the socket before the refusal is sent.
  const reader = request.body.getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    bytes = checkBytes(bytes + Buffer.byteLength(next.value));
    chunks.push(Buffer.from(next.value));
  }
  return { request: new RequestClass(url, { method, headers, body: Buffer.concat(chunks) }), bytes };
}

/** A megabyte of `[{},{},…]` takes twenty in memory, so JSON is limited by its values as well. */
function checkValues(params: unknown): void {
  const values = [params];
  for (const value of values) {
    const children = typeof value === 'object' && value !== null ? Object.values(value) : [];
    if (values.length + children.length > LIMITS.requestValues) {
      throw requestError(`The request holds more than the limit of ${LIMITS.requestValues} JSON values.`);
    }
    values.push(...children);
  }
}

/** Runs one of Yoga's parsers, which reads the body, within the limits. */
export async function readParams<Params>(parse: () => Params | PromiseLike<Params>): Promise<Params> {
  const parsing = Promise.try(parse);
  if (!(await settledWithin(parsing, LIMITS.bodyMs))) {
    throw requestError(`The request's body did not arrive within the limit of ${LIMITS.bodyMs} ms.`, { status: 408 });
  }
  const params = await parsing.catch((error) => {
    // Yoga explains bad JSON in a body, but not in an address or a form.
    const isMalformed = error?.name === 'SyntaxError' || error?.name === 'URIError';
    throw isMalformed ? requestError('"variables" and "extensions" must be JSON.', { status: 400 }) : error;
  });
  checkValues(params);
  return params;
}
