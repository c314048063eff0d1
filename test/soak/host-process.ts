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
  type: pick(TYPES),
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

await Promise.all([
  produce(),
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
