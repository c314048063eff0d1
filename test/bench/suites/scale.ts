import * as page from '../../../src/page/data/operations.generated.ts';
import { seeded } from '../../soak/random.ts';
import { inMinutes, times } from '../../support/waiting.ts';
import { freshQueue, ordinaryQueue, TIERS, WORKSPACE } from '../fixtures.ts';
import { alternate, report, reportPair, timed } from '../measure.ts';

const workspaceId = WORKSPACE;

/** One huge workspace among tiny ones, 50 types, 200 agents, mostly scheduled work, and statistics of an empty table. */
async function awkwardQueue(server, size) {
  const filled = await freshQueue(server);
  await filled.sql`ANALYZE`;
  for (const table of ['jobs', 'queued_jobs', 'dead_jobs', 'finished_jobs'])
    await filled.sql.unsafe(`ALTER TABLE workqueue.${table} SET (autovacuum_enabled = off)`);
  const random = seeded(size);
  const below = (count) => Math.floor(random() * count);
  const job = (index) => ({
    workspaceId: random() < 0.95 ? WORKSPACE : `tiny-${below(500)}`,
    type: `type-${index % 50}`,
    priority: TIERS[below(4)],
    incidentId: `inc-${below(size / 100)}`,
    workflowId: `flow-${below(size / 100)}`,
    description: `Look into alert number ${index}`,
  });
  await filled.addFailed(size / 20, job);
  await filled.addFailed(size / 10, (index) => ({ ...job(index), maxAttempts: 5 }));
  await filled.add(size / 10, (index) => ({ ...job(index), workspaceId, agent: 'doomed' }));
  await filled.queue.cancel({ workspaceId, filter: { agent: 'doomed' } });
  await filled.add(size * 0.75, (index) => ({
    ...job(index),
    agent: random() < 0.5 ? `agent-${below(200)}` : undefined,
    runAt: random() < 0.8 ? inMinutes(600 + below(43_200)) : undefined,
  }));
  await filled.swept();
  await filled.sql`VACUUM`;
  return filled;
}

const ROWS =
  '{ totalCount nodes { jobId type description incident { title } } pageInfo { hasNextPage hasPreviousPage } }';
const field =
  (fields, id) =>
  async ({ read }) =>
  () =>
    read(`{ workQueue { ${fields} } }`, id);
const filtered = (list, filters) =>
  filters.map((filter) => [`${list}, ${filter}`, field(`${list}(filter: { ${filter} }) ${ROWS}`)]);

/** A page from the middle of the list, reached by a cursor of the NORMAL tier. */
const deepPage = async ({ read }) => {
  const { workQueue } = await read(
    '{ workQueue { queuedJobs(last: 200, filter: { priorities: [NORMAL] }) { pageInfo { startCursor } } } }',
  );
  return () => read(`{ workQueue { queuedJobs(after: "${workQueue.queuedJobs.pageInfo.startCursor}") ${ROWS} } }`);
};

/** The time from one job's start to the next, which is one claim, at one slot. */
const claim =
  (type, options) =>
  async ({ queue, add }) => {
    await add(2000, () => ({ type, priority: 'CRITICAL' }));
    return async () => {
      const starts = [];
      const { promise, resolve } = Promise.withResolvers();
      const worker = await queue.startWorker({
        ...options,
        handlers: { [type]: () => starts.push(performance.now()) === 41 && resolve() },
      });
      await promise;
      await worker.stop();
      return { ms: (starts[40] - starts[10]) / 30 };
    };
  };

const call = (use) => async (filled) => {
  const { workQueue } = await filled.read(
    '{ workQueue { queuedJobs(last: 100) { nodes { jobId } } deadJobs(first: 100) { nodes { jobId } } } }',
  );
  const [jobIds, dead] = [workQueue.queuedJobs, workQueue.deadJobs].map(({ nodes }) => nodes.map(({ jobId }) => jobId));
  return () => use(filled.queue, jobIds, dead);
};

const BASICS = [
  ['summaries', field('summaries { type queued awaitingRetry processing dead oldestWaitingSeconds }')],
  ['totals', field('totals { queued processing dead oldestWaitingSeconds capacity availableSlots }')],
  ['deadJobs', field(`deadJobs ${ROWS}`)],
  ['queuedJobs', field(`queuedJobs ${ROWS}`)],
  ['queuedJobs, a deep page', deepPage],
];

const EVERYTHING = [
  ...BASICS,
  [
    'summaries of a tiny workspace',
    field('summaries { type queued oldestWaitingSeconds } deadJobs(first: 1) { nodes { jobId } }', 'tiny-7'),
  ],
  ['health', field('summaries { health { status reason drainSeconds } }')],
  ['latency and activity', field('totals { latency { p50Seconds } } activity { enqueued died }')],
  ['workers and agents', field('workers { agent } agents')],
  ['waitReason', field('queuedJobs { nodes { waitReason attemptsRemaining } }')],
  ...filtered('queuedJobs', [
    'types: ["type-3"]',
    'priorities: [LOW]',
    'agent: "agent-7"',
    'awaitingRetry: true',
    'workflowId: "flow-7"',
    'incidentId: "inc-7"',
  ]),
  ...filtered('deadJobs', [
    'types: ["type-3", "type-4"]',
    'retried: false',
    'retried: true',
    'workflowId: "flow-7"',
    'incidentId: "inc-7"',
  ]),
  [
    'failureGroups with incidents',
    field('failureGroups { pattern jobCount incidentCount firstFailedAt incidents(first: 3) { title } }'),
  ],
  [
    'deadJobs with groups and Incident.deadJobs',
    field(
      'deadJobs { nodes { failureGroup { jobCount } incident { deadJobs(first: 3) { totalCount nodes { jobId } } } } }',
    ),
  ],
  ['finishedJobs', field(`finishedJobs ${ROWS}`)],
  ...filtered('finishedJobs', ['outcome: CANCELLED, types: ["type-3"]', 'incidentId: "inc-7"']),
  [
    'retryingGroups with incidents',
    field('retryingGroups { pattern jobCount firstFailedAt incidents(first: 3) { title } }'),
  ],
  ['related', field('failureGroups(first: 3) { related { type retrying jobCount } }')],
  [
    'history and groups of retrying jobs',
    field(
      'queuedJobs(first: 20, filter: { awaitingRetry: true }) { nodes { history { outcome error } failureGroup { jobCount } } }',
    ),
  ],
  ['pauses and schedules', field('pauses { type } schedules { key }')],
  ['processingJobs', field(`processingJobs ${ROWS}`)],
  [
    'jobs, 100 ids',
    field(`jobs(jobIds: ${JSON.stringify(times(100, (index) => String(1 + index * 97)))}) { id type }`),
  ],
  ['mostUrgent, stalled and fullLimit', field('mostUrgent { health { reason } } summaries { stalled fullLimit }')],
  [
    'deadJobs, a page of a common pattern',
    field('deadJobs(filter: { pattern: "after <duration>" }) { nodes { jobId } }'),
  ],
  ...[
    ['Work queue', page.OverviewDocument],
    ['Backlog', page.BacklogDocument, { hasWorkflow: false, hasCause: false }],
    ['Health', page.HealthDocument],
    ['Finished', page.FinishedDocument],
    ['Schedules', page.SchedulesDocument],
    ['a job', page.JobStoryDocument, { jobId: '7' }],
  ].map(([name, query, variables]) => [
    `the page: ${name}`,
    async ({ read }) =>
      () =>
        read(String(query), WORKSPACE, variables),
  ]),
  ['enqueue', call((queue) => queue.enqueue({ workspaceId, type: 'type-1' }))],
  ['enqueue with a taken key', call((queue) => queue.enqueue({ workspaceId, type: 'type-1', uniqueKey: 'key' }))],
  ['getJob', call((queue, [jobId]) => queue.getJob({ workspaceId, jobId }))],
  ['count', call((queue) => queue.count({ workspaceId }))],
  [
    'promote and demote, 100 ids',
    call((queue, jobIds) => queue.promote({ workspaceId, jobIds }).then(() => queue.demote({ workspaceId, jobIds }))),
  ],
  [
    'cancel and resume, 100 ids',
    call((queue, jobIds) => queue.cancel({ workspaceId, jobIds }).then(() => queue.resume({ workspaceId, jobIds }))),
  ],
  [
    'cancel and undo, 100 ids',
    call((queue, jobIds) =>
      queue
        .cancel({ workspaceId, jobIds, cancelId: 'c' })
        .then(() => queue.resume({ workspaceId, jobIds, cancelId: 'c' })),
    ),
  ],
  ['pause and unpause', call((queue) => queue.pause({ workspaceId }).then(() => queue.unpause({ workspaceId })))],
  ['abort, with nothing running', call((queue, jobIds) => queue.abort({ workspaceId, jobIds }))],
  [
    'listJobs, the first job',
    call((queue) => queue.listJobs({ workspaceId, state: 'dead' })[Symbol.asyncIterator]().next()),
  ],
  [
    'retry',
    call((queue, _, dead) => queue.retry({ workspaceId, jobId: dead.pop(), requestedBy: 'bench', confirm() {} })),
  ],
  [
    'schedule and unschedule',
    call((queue) =>
      queue
        .schedule({ workspaceId, key: 'k', type: 'poll', everyMs: 1e6 })
        .then(() => queue.unschedule({ workspaceId, key: 'k' })),
    ),
  ],
  ['migrate, nothing to do', call((queue) => queue.migrate())],
  ['a claim, shared worker', claim('type-1', { agent: 'agent-7' })],
  ['a claim, dedicated worker', claim('type-2', { agent: 'agent-7', workspaceId })],
];

async function timeAll(title, queues, operations) {
  console.log(
    `\n${title} (ms, median and 10th–90th percentile)\n  ${''.padEnd(46)}${'10,000 jobs'.padEnd(26)}${'1,000,000 jobs'.padEnd(26)}ratio`,
  );
  for (const [name, prepare] of operations) {
    const runs = [await prepare(queues[0]), await prepare(queues[1])].map((run) => async () => {
      let result;
      const ms = await timed(async () => {
        result = await run();
      });
      return result?.ms ?? ms;
    });
    await alternate(name, runs, 10);
    reportPair(name, Object.values(await alternate(name, runs, 25)));
  }
}

async function selectAllAndCancel({ queue, read, sql }) {
  // Every eighth queued job is moved to a tier of its own, which a filter can then select.
  const rows = await sql`SELECT id FROM workqueue.queued_jobs WHERE rank = 20 AND id % 8 = 0 LIMIT 100000`;
  const jobIds = rows.map(({ id }) => id);
  const selection = { workspaceId, jobIds };
  await queue.demote({ ...selection, to: 'LOW' });
  const changing = (action) => () =>
    timed(async () => {
      if ((await queue[action](selection)).changed !== 100_000) throw new Error(`${action} missed jobs.`);
    });
  const steps = {
    'Select All': () => timed(() => read('{ workQueue { queuedJobs(filter: { priorities: [LOW] }) { allJobIds } } }')),
    cancel: changing('cancel'),
    resume: changing('resume'),
  };
  const results = { 'Select All': [], cancel: [], resume: [] };
  for (const _ of times(3, Number)) for (const [name, step] of Object.entries(steps)) results[name].push(await step());
  return results;
}

/** Every field and function at two sizes. */
export async function scale(server) {
  const ordinary = [await ordinaryQueue(server, 10_000), await ordinaryQueue(server, 1_000_000)];
  await timeAll('Six types, half scheduled for later', ordinary, [...BASICS, ['a claim', claim('runbook', {})]]);
  report('100,000 of 1,000,000 jobs', 'ms', await selectAllAndCancel(ordinary[1]));
  await Promise.all(ordinary.map(({ drop }) => drop()));

  const awkward = [await awkwardQueue(server, 10_000), await awkwardQueue(server, 1_000_000)];
  await timeAll('50 types, 200 agents, mostly scheduled, stale statistics', awkward, EVERYTHING);
  await Promise.all(awkward.map(({ drop }) => drop()));
}
