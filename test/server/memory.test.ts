import { COSTLY_REQUESTS, longText } from '../support/costly-requests.ts';
import { serverTest } from '../support/needs.ts';
import { HOME, startHost } from '../support/platform.ts';
import { startScript } from '../support/processes.ts';
import { times } from '../support/waiting.ts';

/** Serves the handler under a 200 MB heap. `/heap` gives the megabytes that are still in use after a collection. */
async function serveInSmallHeap(url) {
  const run = startScript(
    url,
    `const viewer = ({ headers }) => (headers.get('x-workspace') ? { workspaceId: headers.get('x-workspace') } : null);
     const handler = createWorkQueueHandler({ queue, viewer, loadIncidents: (_, ids) => ids.map((id) => ({ id, title: id })) });
     const heap = (response) => { gc(); gc(); response.end(String(process.memoryUsage().heapUsed / 1e6)); };
     const server = (await import('node:http'))
       .createServer((request, response) => (request.url === '/heap' ? heap(response) : handler(request, response)))
       .listen(0, '127.0.0.1', () => console.log('port', server.address().port));`,
    { nodeOptions: ['--max-old-space-size=200', '--expose-gc'] },
  );
  const origin = `http://127.0.0.1:${(await run.printed(/port (\d+)/))[1]}`;
  async function send(workspaceId, params) {
    const headers = { 'content-type': 'application/json', 'x-workspace': workspaceId };
    const text = await (
      await fetch(`${origin}/graphql`, { method: 'POST', headers, body: JSON.stringify(params) })
    ).text();
    expect(text.includes('Unexpected error')).toBe(false);
  }
  return { run, send, heap: async () => Number(await (await fetch(`${origin}/heap`)).text()) };
}

serverTest(
  'a stream of different queries leaves memory flat, and a stranger leaves none behind',
  async () => {
    const { send, heap } = await serveInSmallHeap((await startHost()).url);
    const kinds = [
      'new 13 kB queries',
      'queries that are each sent often enough to be compiled',
      'queries padded to 990 kB',
    ];
    let sent = 0;
    async function flood(workspaceOf, count) {
      for (const kind of kinds) {
        for (const _ of times(count / 4, Number)) {
          await Promise.all(times(4, () => send(workspaceOf(sent), COSTLY_REQUESTS[kind](sent++))));
        }
      }
      return heap();
    }

    const warm = await flood(() => '', 8);
    expect((await flood(() => '', 40)) - warm).toBeLessThan(4);
    expect((await flood((n) => `tenant-${n}`, 120)) - warm).toBeLessThan(30);
  },
  180_000,
);

serverTest(
  'the costliest requests of several workspaces at once fit in a 200 MB heap',
  async () => {
    const host = await startHost();
    await host.runUntilDead(
      times(500, (n) => ({ incidentId: `inc-${n}`, description: longText(n), error: longText(n) })),
      100,
    );
    const { run, send, heap } = await serveInSmallHeap(host.url);
    await host.runUntilDead(
      times(500, (n) => ({ workspaceId: 'other', description: longText(n), error: longText(n) })),
      100,
    );

    const requests = Object.values(COSTLY_REQUESTS).flatMap((make, n) =>
      [HOME, 'other', ''].map((id) => send(id, make(n))),
    );
    await Promise.all(requests);

    expect([await heap(), run.stderr]).toEqual([expect.any(Number), '']);
  },
  180_000,
);
