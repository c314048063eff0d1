import { eventually, sleep } from '../support/waiting.ts';
import { library, settings } from './member.ts';

// A worker for jobs of which some kill their process.

async function risky({ payload: isKiller }) {
  await sleep(isKiller ? 200 : 500);
  if (isKiller) process.kill(process.pid, 'SIGKILL');
}

const queue = library.createWorkQueue({ database: settings.url, logger: { warn() {}, error() {} } });
await eventually(() => queue.startWorker({ leaseMs: 1500, handlers: { risky }, concurrency: { risky: 5 } }));
