import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ROOT } from '../support/processes.ts';

function replaced(text, pattern, replacement) {
  const result = text.replace(pattern, replacement);
  if (result === text) throw new Error(`The sabotage found no ${pattern}.`);
  return result;
}

/** A sabotage that runs a copy of the built package with one change in one file. */
function changing(name, pattern, replacement) {
  return (_, directory) => {
    cpSync(join(ROOT, 'dist'), join(directory, 'dist'), { recursive: true });
    cpSync(join(ROOT, 'package.json'), join(directory, 'package.json'));
    symlinkSync(join(ROOT, 'node_modules'), join(directory, 'node_modules'));
    const file = join(directory, 'dist', name);
    writeFileSync(file, replaced(readFileSync(file, 'utf8'), pattern, replacement));
    return pathToFileURL(join(directory, 'dist/index.js')).href;
  };
}

/** Ways to break the product, which show that the run can fail. Each gives the package that the run should use. */
export const SABOTAGE = {
  none: () => 'workqueue',
  fence: changing('write/held-jobs.js', / AND \$\{processingJobs.token\} = claim.token/, ''),
  limit: changing('write/claim.js', 'LOCK_NAMES({ limitLocks,', 'LOCK_NAMES({ limitLocks: [],'),
  pause: changing('db/eligibility.js', 'type)} OFFSET 0)', 'type)} LIMIT 0)'),

  watchdog: changing('db/watchdog.js', 'call.giveUp()', '{}'),
  recovery: changing('write/claim.js', 'return findClaimed(context, request);', 'return [];'),
  suspects: changing('db/eligibility.js', 'SUSPECT = 2', 'SUSPECT = 99'),
  'lock-waits': changing('write/lock-waits.js', 'FIRST_WAIT_MS = 50', 'FIRST_WAIT_MS = 60_000'),
  heartbeat: changing(
    'write/heartbeat.js',
    'lockTimeout(timeoutMs / 2)',
    '{ text: "TABLE workqueue.processing_jobs", values: [] }',
  ),

  async identity(sql) {
    await sql`ALTER TABLE workqueue.job_count_changes REPLICA IDENTITY DEFAULT`;
    return 'workqueue';
  },

  async count(sql) {
    const [{ definition }] =
      await sql`SELECT pg_get_functiondef('workqueue.count_queued_jobs_insert'::regproc) AS definition`;
    await sql.unsafe(replaced(definition, 'failures > 0', 'failures > 1'));
    return 'workqueue';
  },
};
