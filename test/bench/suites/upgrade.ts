import { createWorkQueue } from '../../../dist/bundle/index.js';
import { buildRelease } from '../../support/release.ts';
import { ordinaryQueue } from '../fixtures.ts';
import { compare, timed } from '../measure.ts';

/** The migration of a database that the last release filled. */
export async function upgrade(server) {
  async function migrate() {
    const filled = await ordinaryQueue(server, 1_000_000, 100, buildRelease());
    const queue = createWorkQueue({ database: filled.url });
    const ms = await timed(() => queue.migrate());
    await queue.close().then(filled.drop);
    return ms / 1000;
  }
  await compare(
    'Migrating 1,000,000 jobs, of which 100,000 are dead with an error each of its own',
    's',
    { workqueue: migrate },
    1,
  );
}
