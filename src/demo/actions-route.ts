import type { IncomingMessage, ServerResponse } from 'node:http';
import { InputError, type WorkQueue } from '../index.js';
import { Refusal, readOwnPost } from './http.js';
import type { Payloads } from './jobs.js';

export const ACTIONS = ['promote', 'demote', 'cancel', 'resume', 'pause', 'unpause', 'abort'] as const;

/**
 * The route behind the page's actions, as an example to copy. The page posts `action` with the arguments of the
 * function of that name, and expects `{ changed }`, or `{ error }` with a failing status.
 */
export async function actionsRoute(
  queue: WorkQueue<Payloads>,
  mayChange: (workspaceId: unknown) => boolean,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const reply = (status: number, body: object): void => {
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  };
  try {
    const { action: name, ...selection } = Object(JSON.parse(await readOwnPost(request)));
    const action = ACTIONS.find((each) => each === name);
    if (!action) throw new Refusal(400, `"action" must be one of ${ACTIONS.join(', ')}.`);
    // The workspace comes from the browser, so it is checked against the person's own rights.
    if (!mayChange(selection.workspaceId)) throw new Refusal(403, 'You may not change the jobs of this workspace.');
    // The queue checks the rest, and changes nothing if any of it is wrong.
    if (action !== 'pause') return reply(200, await queue[action](selection));
    await queue.pause({ ...selection, until: selection.until && new Date(selection.until) });
    reply(200, { changed: 1 });
  } catch (error) {
    if (error instanceof Refusal) reply(error.status, { error: error.message });
    else if (error instanceof InputError || error instanceof SyntaxError) reply(400, { error: error.message });
    else throw error;
  }
}
