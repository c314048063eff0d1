import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';

/** A refusal, with its HTTP status and a message for the person who asked. */
export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Room for 100,000 job ids. */
const BODY_BYTES = 3_000_000;

/** Reads the body of a request that changes something. Any site can make a browser send one, so the origin must be ours. */
export async function readOwnPost(request: IncomingMessage): Promise<string> {
  const { origin, host, 'content-length': length } = request.headers;
  if (request.method !== 'POST') throw new Refusal(405, 'Only POST is accepted.');
  if (origin !== undefined && origin !== `http://${host}`)
    throw new Refusal(403, 'Requests from other origins are refused.');
  if (!(Number(length) <= BODY_BYTES))
    throw new Refusal(413, `The body must state a length of at most ${BODY_BYTES} bytes.`);
  return text(request);
}
