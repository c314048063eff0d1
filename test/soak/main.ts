import { fork } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import postgres from 'postgres';
import { createWorkQueue } from 'workqueue';
import { startCluster } from '../support/cluster.ts';
import { miscounts } from '../support/recount.ts';
import { eventually, sleep, times } from '../support/waiting.ts';
import { audit, watchOutcomes } from './audit.ts';
import { seeded } from './random.ts';
import { SABOTAGE } from './sabotage.ts';

// The fault run: npm run soak -- [--jobs 100000] [--seed 1] [--sabotage NAME]

const option = (fallback) => ({ type: 'string', default: fallback });
const { values } = parseArgs({ options: { jobs: option('100000'), seed: option('1'), sabotage: option('none') } });
const [jobs, seed] = [Number(values.jobs), Number(values.seed)];
if (!(jobs > 0 && seed >= 0 && Object.hasOwn(SABOTAGE, values.sabotage))) {
  throw new Error(`Usage: npm run soak -- [--jobs N] [--seed N] [--sabotage ${Object.keys(SABOTAGE).join('|')}]`);
}
// Even a short run lasts long enough to meet every fault.
const jobsPerSecond = Math.min(1200, jobs / 15);
const startedAt = performance.now();
const deadline = startedAt + 60_000 + (3000 * jobs) / jobsPerSecond;
const random = seeded(seed);

const cluster = await startCluster();
const directory = mkdtempSync(join(tmpdir(), 'workqueue-soak-'));
const sql = postgres(cluster.url, { backoff: 0.1, connect_timeout: 2, onnotice() {} });
const children = new Set();
const tally = { kills: 0, pauses: 0, cuts: 0, crashes: 0, snapshots: 0 };
const breaches = { 'snapshots with a wrong count': 0, 'processes that exited by themselves': 0 };
let isProducing = true;

async function run() {
  const queue = createWorkQueue({ database: sql });
  await queue.migrate();
  await watchOutcomes(sql);
  const library = await SABOTAGE[values.sabotage](sql, directory);

  function start(script) {
    const settings = JSON.stringify({ url: cluster.url, library, directory, jobs, jobsPerSecond, seed });
    const child = fork(fileURLToPath(new URL(script, import.meta.url)), [settings], {
      execArgv: ['--expose-gc', '--import', 'tsx'],
    });
    children.add(child);
    return child.on('exit', () => {
      if (children.delete(child)) breaches['processes that exited by themselves'] += 1;
    });
  }

  // The first worker is never killed, so that its memory can be watched.
  const workers = times(4, () => start('./worker-process.ts'));
  start('./host-process.ts').on('message', () => {
    isProducing = false;
  });

  const faults = {
    async pauses() {
      // One that has just begun a slow job, so that it wakes up with a stale outcome to report.
      const busy = workers.map((each) => new Promise((resolve) => each.once('message', () => resolve(each))));
      const worker = await Promise.race([...busy, sleep(3000, workers[0])]);
      worker.kill('SIGSTOP');
      await sleep(3500);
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
      for (const [name, fault] of Object.entries(faults)) {
        await fault();
        tally[name] += 1;
        await sleep(500 + random() * 1500);
      }
      console.log(`${Math.round((performance.now() - startedAt) / 1000)} s: ${JSON.stringify(tally)}`);
    }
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
      if (!isProducing && (await eventually(outstanding)).length === 0) return;
      await sleep(500);
    }
  }

  await Promise.all([breakThings(), sampleUntilIdle()]);
  const result = await eventually(() => audit(sql, directory, workers[0].pid));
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
  await sql.end({ timeout: 0 });
  await cluster.remove();
  rmSync(directory, { recursive: true });
}
