import { fork } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import postgres from 'postgres';
import { createWorkQueue } from 'workqueue';
import { startCluster } from '../support/cluster.ts';
import { startProxy } from '../support/proxy.ts';
import { miscounts } from '../support/recount.ts';
import { eventually, sleep, times } from '../support/waiting.ts';
import { audit, watchOutcomes } from './audit.ts';
import { seeded } from './random.ts';
import { SABOTAGE } from './sabotage.ts';
import { trials } from './trials.ts';

// The fault run: npm run soak -- [--jobs 100000] [--seed 1] [--faults "kills,table locks"] [--sabotage NAME]

const FAULTS = [
  'pauses',
  'kills',
  'cuts',
  'crashes',
  'silences',
  'lost replies',
  'killing jobs',
  'long transactions',
  'table locks',
];
const option = (fallback) => ({ type: 'string', default: fallback });
const { values } = parseArgs({
  options: { jobs: option('100000'), seed: option('1'), faults: option(FAULTS.join()), sabotage: option('none') },
});
const [jobs, seed, chosen] = [
  Number(values.jobs),
  Number(values.seed),
  values.faults.split(',').map((name) => name.trim()),
];
if (
  !(jobs > 0 && seed >= 0 && chosen.every((name) => FAULTS.includes(name)) && Object.hasOwn(SABOTAGE, values.sabotage))
) {
  throw new Error(
    `Usage: npm run soak -- [--jobs N] [--seed N] [--faults "${FAULTS}"] [--sabotage ${Object.keys(SABOTAGE).join('|')}]`,
  );
}
// Even a short run lasts long enough to meet every fault.
const jobsPerSecond = Math.min(1200, jobs / Math.max(10, 6 * chosen.length));
const startedAt = performance.now();
const deadline = startedAt + 90_000 + (3000 * jobs) / jobsPerSecond;
const random = seeded(seed);

const cluster = await startCluster();
const directory = mkdtempSync(join(tmpdir(), 'workqueue-soak-'));
const sql = postgres(cluster.url, { backoff: 0.1, connect_timeout: 2, onnotice() {} });
const proxy = await startProxy(cluster.url);
const children = new Set();
const tally = { ...Object.fromEntries(chosen.map((name) => [name, 0])), snapshots: 0 };
const breaches = { 'snapshots with a wrong count': 0, 'processes that exited by themselves': 0 };
let isProducing = true;
let isBreaking = true;
let queue;

function noteExit() {
  breaches['processes that exited by themselves'] += 1;
}

async function run() {
  await createWorkQueue({ database: sql }).migrate();
  await sql`CREATE PUBLICATION everything FOR ALL TABLES`;
  await watchOutcomes(sql);
  const library = await SABOTAGE[values.sabotage](sql, directory);

  queue = (await import(library)).createWorkQueue({ database: proxy.url, logger: { warn() {}, error() {} } });

  function start(script, onExit = noteExit) {
    const settings = JSON.stringify({
      url: proxy.url,
      directUrl: cluster.url,
      library,
      directory,
      jobs,
      jobsPerSecond,
      seed,
    });
    const child = fork(fileURLToPath(new URL(script, import.meta.url)), [settings], {
      execArgv: ['--expose-gc'],
    });
    children.add(child);
    return child.on('exit', () => {
      if (children.delete(child)) onExit();
    });
  }

  // The first worker is never killed, so that its memory can be watched.
  const workers = times(4, () => start('./worker-process.ts'));
  start('./host-process.ts').on('message', () => {
    isProducing = false;
  });

  /** Starts it again whenever it dies, until the function that this gives is called. */
  function startTrialWorker() {
    let child;
    const restart = () => {
      child = start('./trial-process.ts', restart);
    };
    restart();
    return () => end(child);
  }

  const faults = {
    ...trials({ sql, queue, proxy, startTrialWorker }),
    async pauses() {
      // One that has just begun a slow job. It wakes up with a stale outcome while another runs that job.
      const busy = workers.map((each) => new Promise((resolve) => each.once('message', (id) => resolve([each, id]))));
      const [worker, jobId] = await Promise.race([...busy, sleep(3000, [workers[0], 0])]);
      worker.kill('SIGSTOP');
      const runsAgain = async () =>
        (await sql`SELECT FROM workqueue.processing_jobs WHERE id = ${jobId} AND attempts > 1`).length > 0;
      for (let waited = 0; waited < 5000 && !(await runsAgain()); waited += 100) await sleep(100);
      worker.kill('SIGCONT');
    },
    kills() {
      const index = 1 + Math.floor(random() * (workers.length - 1));
      end(workers[index]);
      workers[index] = start('./worker-process.ts');
    },
    cuts: () =>
      eventually(
        () =>
          sql`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`,
      ),
    async crashes() {
      await cluster.crash();
      await sleep(random() * 2000);
      await cluster.start();
    },
  };

  async function breakThings() {
    await sleep(3000);
    while (isProducing && performance.now() < deadline) {
      for (const name of chosen) {
        if (!isProducing && tally[name] > 0) break;
        if ((await faults[name]()) === false) breaches[`${name} that did harm`] = 1;
        tally[name] += 1;
        await sleep(500 + random() * 1500);
      }
      console.log(`${Math.round((performance.now() - startedAt) / 1000)} s: ${JSON.stringify(tally)}`);
    }
    isBreaking = false;
  }

  async function sample() {
    const wrong = await miscounts(sql);
    tally.snapshots += 1;
    if (wrong.length > 0) breaches['snapshots with a wrong count'] += 1;
  }

  async function sampleUntilIdle() {
    const outstanding = () =>
      sql`SELECT FROM workqueue.queued_jobs UNION ALL SELECT FROM workqueue.processing_jobs UNION ALL SELECT FROM workqueue.dead_job_outbox LIMIT 1`;
    while (performance.now() < deadline) {
      await eventually(sample);
      if (!isBreaking && (await eventually(outstanding)).length === 0) return;
      await sleep(500);
    }
  }

  await Promise.all([breakThings(), sampleUntilIdle()]);
  const result = await eventually(() => audit(sql, directory, workers[0].pid, jobsPerSecond));
  const deadlocks = readFileSync(cluster.log, 'utf8').split('deadlock detected').length - 1;
  return {
    figures: { seconds: Math.round((performance.now() - startedAt) / 1000), ...tally, ...result.figures },
    breaches: { ...result.breaches, ...breaches, deadlocks, 'producers that did not finish': Number(isProducing) },
  };
}

function end(child) {
  children.delete(child);
  child.kill('SIGKILL');
}

try {
  const result = await run();
  for (const [name, value] of Object.entries({ ...result.figures, ...result.breaches }))
    console.log(`${name.padEnd(38)}${value}`);
  const broken = Object.keys(result.breaches).filter((name) => result.breaches[name] > 0);
  console.log(broken.length > 0 ? `\nFAILED: ${broken.join(', ')}` : '\nEvery guarantee held.');
  process.exitCode = Number(broken.length > 0);
} finally {
  for (const child of children) end(child);
  proxy.close();
  await queue?.close();
  await sql.end({ timeout: 0 });
  await cluster.remove();
  rmSync(directory, { recursive: true });
}
