import { openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { limitsFor } from './limits.ts';

// What every process of the run shares: its queue, and a journal that survives SIGKILL.

export const settings = JSON.parse(process.argv[2]);
export const library = await import(settings.library);
const LIMITS = limitsFor(settings.jobsPerSecond);
export const TYPES = Object.keys(LIMITS);

const journal = openSync(join(settings.directory, `${process.pid}.journal`), 'a');

export function note(...words) {
  writeSync(journal, `${words.join(' ')}\n`);
}

const logged = () => note('logged');

export const queue = library.createWorkQueue({
  database: settings.url,
  types: Object.fromEntries(
    [...TYPES, 'risky'].map((type) => [type, { maxAttempts: 3, backoffMs: () => 50, ...LIMITS[type] }]),
  ),
  logger: { warn: logged, error: logged },
  onJobDead: ({ jobId }) => note('told', jobId),
});

process.on('disconnect', () => process.exit(1));
