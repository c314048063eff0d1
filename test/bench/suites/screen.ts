import { spawn } from 'node:child_process';
import { tmpdir } from 'node:os';
import { OverviewDocument } from '../../../src/page/data/operations.generated.ts';
import { freePort } from '../../support/programs.ts';
import { FIRST_SCREEN, ordinaryQueue, WORKSPACE } from '../fixtures.ts';
import { graphqlRequest, requestsPerSecond } from '../load.ts';
import { compare, startProcess } from '../measure.ts';
import { provide } from '../provide.ts';

/** The same code and schema, with the kept counts swapped for a GROUP BY on a covering index. */
async function switchToGroupBy(sql) {
  await sql.unsafe(`
    CREATE INDEX ON workqueue.queued_jobs (workspace_id, type, agent, rank, failures, run_at);
    CREATE INDEX ON workqueue.dead_jobs (workspace_id, type, agent, rank);
    DROP TABLE workqueue.job_counts;
    CREATE VIEW workqueue.job_counts AS
      SELECT workspace_id, type, (agent <> '')::int AS assigned, rank, count(*)::int AS queued,
        count(*) FILTER (WHERE failures > 0)::int AS awaiting_retry,
        0 AS scheduled, 0 AS dead, 0 AS unretried, 0 AS completed, 0 AS cancelled, 0 AS postponed,
        min(run_at) AS first_run_at, 0::bigint AS first_processing_id, true AS is_start_exact
      FROM workqueue.queued_jobs GROUP BY workspace_id, type, agent, rank
      UNION ALL
      SELECT workspace_id, type, (agent <> '')::int, rank, 0, 0, 0, count(*)::int, 0, 0, 0, 0, NULL, NULL, true
      FROM workqueue.dead_jobs GROUP BY workspace_id, type, agent, rank`);
  await sql`VACUUM ANALYZE`;
}

/** The first screen over HTTP. No worker runs unless a title says so. */
export async function screen(server) {
  const processes = [];
  async function serve(script, settings) {
    processes.push(startProcess(script, settings));
    return processes.at(-1).next();
  }
  const dashboard = ({ url }) => serve('dashboard.ts', { url, workspaceId: WORKSPACE });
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
    'bull-board on Redis, 10,000 jobs': { url: await serve('bull-board.ts', { port }) },
    "the page's own query, with verdicts, charts, causes": graphqlRequest(urls[1], OverviewDocument),
  });
  await processes.pop().stop();
  redis.kill();

  const workers = await Promise.all(
    queues.map(({ queue }) =>
      queue.startWorker({ handlers: { investigation: () => new Promise((done) => setTimeout(done, 50)) } }),
    ),
  );
  await sizes('First screen, with a worker running', urls, FIRST_SCREEN());
  await sizes("The page's own query, with a worker running", urls, OverviewDocument);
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
