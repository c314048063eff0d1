import { COSTLY_REQUESTS } from '../../support/costly-requests.ts';
import { times } from '../../support/waiting.ts';

// Sends one kind of costly request over 16 connections, as fast as they are answered, for a fixed time.

const { origin, kind, workspaceId, seconds } = JSON.parse(process.argv[2]);
const headers = { 'content-type': 'application/json', 'x-workspace': workspaceId };
const signal = AbortSignal.timeout(1000 * seconds);
let sent = 0;
let answered = 0;

async function send() {
  while (!signal.aborted) {
    const body = JSON.stringify(COSTLY_REQUESTS[kind](sent++));
    await (await fetch(`${origin}/graphql`, { method: 'POST', headers, body })).arrayBuffer();
    answered += 1;
  }
}

process.send('started');
signal.addEventListener('abort', () => process.send(answered));
await Promise.all(times(16, send));
