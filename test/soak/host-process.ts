import postgres from 'postgres';
import { eventually, sleep, times } from '../support/waiting.ts';
import { library, note, queue, settings, TYPES } from './member.ts';
import { seeded } from './random.ts';

// The platform's side: producers, bulk actions and readers. Calls may fail while the database is away.

const random = seeded(settings.seed);
const pick = (options) => options[Math.floor(random() * options.length)];
const WORKSPACES = ['one', 'two', 'three'];
const BATCH = 50;
let isProducing = true;

const newJob = () => ({
  workspaceId: pick(WORKSPACES),
  type: random() < 0.06 ? 'mail' : pick(TYPES.slice(0, 2)),
  priority: pick(['CRITICAL', 'HIGH', 'NORMAL', 'LOW']),
  agent: pick([null, null, 'default']),
  incidentId: `inc-${Math.floor(random() * 40)}`,
  workflowId: `flow-${Math.floor(random() * 40)}`,
  runAt: random() < 0.1 ? new Date(Date.now() + 2000) : undefined,
});

async function produce() {
  for (let made = 0; made < settings.jobs; made += BATCH) {
    const pause = sleep((1000 * BATCH) / settings.jobsPerSecond);
    const batch = await eventually(() => queue.enqueueMany(times(BATCH - 1, newJob)));
    const single = await eventually(() => queue.enqueue(newJob()));
    note('acknowledged', ...[...batch, single].map(({ jobId }) => jobId));
    await pause;
  }
  isProducing = false;
}

const handler = library.createWorkQueueHandler({
  queue,
  viewer: () => ({ workspaceId: pick(WORKSPACES) }),
  loadIncidents: () => [],
});

async function read(fields) {
  const response = await handler.fetch(
    `http://localhost/graphql?${new URLSearchParams({ query: `{ workQueue { ${fields} } }` })}`,
  );
  const { data, errors = [] } = await response.json();
  if (errors.some(({ extensions }) => !['DATABASE_UNAVAILABLE', 'TIMEOUT'].includes(extensions?.code)))
    note('unmasked');
  return data.workQueue;
}

async function repeat(name, pauseMs, work) {
  while (isProducing) {
    await work().then(
      () => note(name),
      () => note('refused'),
    );
    await sleep(pauseMs);
  }
}

const sql = postgres(settings.directUrl, { max: 1, backoff: 0.1, connect_timeout: 2, onnotice() {} });

/** Counts the starts that have committed, at the moment that a pause resolves and again just before it is lifted. */
async function pauseAWhile() {
  const [workspaceId, type] = [pick(WORKSPACES), pick(TYPES)];
  const target = pick([{ workspaceId }, { workspaceId, type }, { allWorkspaces: true, type }]);
  const starts = async () =>
    (await sql`SELECT count(*) FROM starts WHERE workspace_id = ${workspaceId} AND type = ${type}`)[0].count;
  try {
    await queue.pause(target);
    const before = await starts();
    await sleep(100);
    if ((await starts()) !== before) note('claimedWhilePaused');
  } finally {
    await eventually(() => queue.unpause(target));
  }
}

async function abortOne() {
  const { workspaceId, processingJobs } = await read('workspaceId processingJobs(last: 2) { nodes { jobId } }');
  for (const { jobId } of processingJobs.nodes) await queue.abort({ workspaceId, jobIds: [jobId] });
}

await Promise.all([
  produce(),
  repeat('paused', 200, pauseAWhile),
  repeat('acted', 100, abortOne),
  repeat('acted', 100, async () => {
    const workspaceId = pick(WORKSPACES);
    await queue[pick(['promote', 'demote', 'resume'])]({ workspaceId, all: true });
    await queue.cancel({ workspaceId, filter: { workflowId: newJob().workflowId } });
  }),
  repeat('acted', 300, async () => {
    const { workspaceId, queuedJobs } = await read(
      'workspaceId queuedJobs(filter: { priorities: [LOW] }) { allJobIds }',
    );
    const selection = { workspaceId, jobIds: queuedJobs.allJobIds };
    await queue.cancel(selection);
    await queue.resume(selection);
  }),
  repeat(
    'read',
    100,
    async () =>
      (await read('summaries { queued health { status } } deadJobs { nodes { failureGroup { jobCount } } }')).summaries,
  ),
]);
process.send('produced');
