import { execFileSync } from 'node:child_process';
import { ROOT } from '../../support/processes.ts';
import { freshDatabase } from '../fixtures.ts';
import { compare, timed } from '../measure.ts';

const node = (...args) => timed(() => execFileSync(process.execPath, args, { cwd: ROOT }));

export async function startup(server) {
  await compare(
    'A whole process',
    'ms',
    {
      'Node alone': () => node('--eval', ''),
      'importing the package': () => node('--input-type=module', '--eval', 'import "workqueue"'),
      'importing workqueue/queue': () => node('--input-type=module', '--eval', 'import "workqueue/queue"'),
      'importing Graphile Worker': () =>
        node('--input-type=module', '--eval', 'import "./test/bench/node_modules/graphile-worker/dist/index.js"'),
      'workqueue --help': () => node('dist/bundle/cli.js', '--help'),
      'workqueue migrate, on an empty database': async () => {
        const { url, drop } = await freshDatabase(server);
        return node('dist/bundle/cli.js', 'migrate', '--database-url', url).finally(drop);
      },
    },
    21,
  );
}
