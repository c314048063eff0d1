import { spawn } from 'node:child_process';
import { tmpdir } from 'node:os';
import { OVERVIEW } from '../../../src/page/queries.ts';
import { freePort } from '../../support/programs.js';
import { FIRST_SCREEN, ordinaryQueue, WORKSPACE } from '../fixtures.js';
import { graphqlRequest, requestsPerSecond } from '../load.js';
import { compare, startProcess } from '../measure.js';
import { provide } from '../provide.js';

/** The same code and schema, with the kept counts swapped for a GROUP BY on a covering index. */
async function switchToGroupBy(sql) {
  await sql.unsafe(`
    CREATE INDEX ON workqueue.jobs (workspace_id, type, agent, priority, state, failures) WHERE state IN ('queued', 'processing', 'dead');
    DROP TABLE workqueue.count_totals;
    CREATE VIEW workqueue.count_totals AS
      SELECT workspace_id, type, (agent <> '')::int AS assigned, priority, count(*) FILTER (WHERE state = 'queued')::int AS queued,
        count(*) FILTER (WHERE state = 'queued' AND failures > 0)::int AS awaiting_retry, 0 AS deferred,
        count(*) FILTER (WHERE state = 'processing')::int AS processing, count(*) FILTER (WHERE state = 'dead')::int AS dead, 0 AS unretried
      FROM workqueue.jobs WHERE state IN ('queued', 'processing', 'dead') GROUP BY workspace_id, type, agent, priority`);
  await sql`VACUUM ANALYZE`;
}

/** The first screen over HTTP. No worker runs unless a title says so. */
export async function screen(server) {
  const processes = [];
  async function serve(script, settings) {
    processes.push(startProcess(script, settings));
    return processes.at(-1).next();
  }
  const dashboard = ({ url }) => serve('dashboard.js', { url, workspaceId: WORKSPACE });
  async function race(title, requests) {
    for (const request of Object.values(requests)) await requestsPerSecond(request, 2);
    await compare(
      title,
      'requests/s',
      Object.fromEntries(Object.entries(requests).map(([name, request]) => [name, () => requestsPerSecond(request)])),
    );
  }
  const sizes = (title, [small, large], query) =>
    race(title, { '10,000 jobs': graphqlRequest(small, query), '1,000,000 jobs': graphqlRequest(large, query) });

  const queues = [await ordinaryQueue(server, 10_000), await ordinaryQueue(server, 1_000_000)];
  const urls = [await dashboard(queues[0]), await dashboard(queues[1])];
  await sizes('First screen', urls, FIRST_SCREEN());
  await sizes('First screen, last page', urls, FIRST_SCREEN('last: 50'));

  const port = await freePort();
  const redis = spawn(provide('redis-server'), ['--port', port, '--bind', '127.0.0.1', '--save', ''], {
    cwd: tmpdir(),
    stdio: 'ignore',
  });
  process.on('exit', () => redis.kill());
  await race('Against bull-board', {
    'workqueue, 1,000,000 jobs': graphqlRequest(urls[1], FIRST_SCREEN()),
    'bull-board on Redis, 10,000 jobs': { url: await serve('bull-board.js', { port }) },
    "the page's own query, with verdicts, charts, causes": graphqlRequest(urls[1], OVERVIEW),
  });
  await processes.pop().stop();
  redis.kill();

  const workers = await Promise.all(
    queues.map(({ queue }) =>
      queue.startWorker({ handlers: { investigation: () => new Promise((done) => setTimeout(done, 50)) } }),
    ),
  );
  await sizes('First screen, with a worker running', urls, FIRST_SCREEN());
  await sizes("The page's own query, with a worker running", urls, OVERVIEW);
  await Promise.all(workers.map((worker) => worker.stop()));

  const tenants = [await ordinaryQueue(server, 10_000, 1000), await ordinaryQueue(server, 1_000_000, 1000)];
  const tenantUrls = [await dashboard(tenants[0]), await dashboard(tenants[1])];
  await sizes('First screen, 1,000 workspaces', tenantUrls, FIRST_SCREEN());
  await Promise.all([queues[0], ...tenants].map(({ drop }) => drop()));

  const grouped = await ordinaryQueue(server, 1_000_000);
  await grouped.queue.close();
  await switchToGroupBy(grouped.sql);
  await race('Against GROUP BY, 1,000,000 jobs', {
    workqueue: graphqlRequest(urls[1], FIRST_SCREEN()),
    'the same on GROUP BY': graphqlRequest(await dashboard(grouped), FIRST_SCREEN()),
  });
  await Promise.all([...processes.map(({ stop }) => stop()), queues[1].drop(), grouped.drop()]);
}
