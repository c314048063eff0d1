import { execFileSync } from 'node:child_process';
import { ROOT } from '../../support/processes.ts';
import { freshDatabase } from '../fixtures.ts';
import { compare, timed } from '../measure.ts';

const node = (...args) => timed(() => execFileSync(process.execPath, args, { cwd: ROOT }));

export async function startup(server) {
  await compare('A whole process', 'ms', {
    'Node alone': () => node('--eval', ''),
    'importing the package': () => node('--input-type=module', '--eval', 'import "workqueue"'),
    'workqueue --help': () => node('dist/cli/main.js', '--help'),
    'workqueue migrate, on an empty database': async () => {
      const { url, drop } = await freshDatabase(server);
      return node('dist/cli/main.js', 'migrate', '--database-url', url).finally(drop);
    },
  });
}
