import { OVERVIEW } from '../../../src/page/queries.ts';
import { buildRelease } from '../../support/release.js';
import { FIRST_SCREEN, ordinaryQueue, WORKSPACE } from '../fixtures.js';
import { graphqlRequest, requestsPerSecond } from '../load.js';
import { compare, startProcess } from '../measure.js';

/** This checkout beside the last release. */
export async function release(server) {
  const entries = { 'this checkout': undefined, 'the last release': buildRelease() };
  const sites = [];
  for (const [name, entry] of Object.entries(entries)) {
    const filled = await ordinaryQueue(server, 100_000, 1, entry);
    const dashboard = startProcess('dashboard.js', { url: filled.url, workspaceId: WORKSPACE, entry });
    sites.push({ name, filled, dashboard, url: await dashboard.next() });
  }
  for (const [title, query] of Object.entries({ 'First screen': FIRST_SCREEN(), "The page's own query": OVERVIEW })) {
    const runs = sites.map(({ name, url }) => [name, () => requestsPerSecond(graphqlRequest(url, query))]);
    for (const [, warmUp] of runs) await warmUp();
    await compare(title, 'requests/s', Object.fromEntries(runs));
  }
  for (const { filled, dashboard } of sites) await dashboard.stop().then(filled.drop);
}
