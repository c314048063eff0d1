import { OverviewDocument } from '../../../src/page/data/operations.generated.ts';
import { COSTLY_REQUESTS, longText } from '../../support/costly-requests.ts';
import { sleep, times } from '../../support/waiting.ts';
import { freshQueue, TYPES, WORKSPACE } from '../fixtures.ts';
import { percentile, startProcess, timed } from '../measure.ts';

const SECONDS = 16;
const EVERY_MS = 40;

/** Calls on a fixed beat, whether or not the last call has ended, so that a stall counts for as long as it lasts. */
function probe(call) {
  return Promise.all(times((1000 * SECONDS) / EVERY_MS, (index) => sleep(index * EVERY_MS).then(() => timed(call))));
}

/** What one workspace's costliest requests do to another workspace and to the host, in a process with a 200 MB heap. */
export async function neighbours(server) {
  const filled = await freshQueue(server);
  const job = (index) => ({
    type: TYPES[index % 6],
    incidentId: `inc-${index % 10_000}`,
    description: `Alert ${index}`,
  });
  await filled.addFailed(1000, (index) => ({ ...job(index), workspaceId: 'quiet' }));
  await filled.addFailed(1000, (index) => ({ ...job(index), description: longText(index) }), longText);
  await filled.add(100_000, job);
  await filled.rolledUp();
  await filled.sql`VACUUM ANALYZE`;

  async function ask(url, request) {
    const text = await (await fetch(url, request)).text();
    if (text.includes('"errors"')) throw new Error(text.slice(0, 300));
  }
  const headers = { 'content-type': 'application/json', 'x-workspace': 'quiet' };
  const firstScreen = { method: 'POST', headers, body: JSON.stringify({ query: String(OverviewDocument) }) };
  const floods = [
    ['nothing', undefined],
    ...Object.keys(COSTLY_REQUESTS).map((kind) => [kind, WORKSPACE]),
    ...['new 13 kB queries', 'queries of comments alone', 'introspection'].map((kind) => [kind, '']),
  ];

  console.log(`\nBeside a flood of …${' '.repeat(51)}answered  first screen p95, max (ms)  enqueue p95, max (ms)`);
  for (const [kind, workspaceId] of floods) {
    const host = startProcess('shared-host.ts', { url: filled.url }, ['--max-old-space-size=200']);
    const origin = await host.next();
    const calls = [() => ask(`${origin}/graphql`, firstScreen), () => ask(`${origin}/enqueue`)];
    for (const _ of times(20, Number)) await Promise.all(calls.map((call) => call()));

    const flood =
      workspaceId === undefined ? null : startProcess('flood.ts', { origin, kind, workspaceId, seconds: SECONDS });
    await flood?.next();
    const [answered, ...probes] = await Promise.all([flood?.next() ?? 0, ...calls.map(probe)]);
    const cells = probes.map((ms) => `${percentile(ms, 0.95).toFixed(0)}, ${Math.max(...ms).toFixed(0)}`.padStart(24));
    console.log(
      `  ${`${kind}${workspaceId === '' ? ', from a stranger' : ''}`.padEnd(68)}${String(answered).padStart(8)}${cells.join('')}`,
    );
    await Promise.all([flood?.stop(), host.stop()]);
  }
  await filled.drop();
}
