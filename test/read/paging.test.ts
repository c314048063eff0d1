import * as fc from 'fast-check';
import { decodeCursor, encodeCursor } from '../../dist/graphql/relay/cursor.js';
import { HOME, startHost } from '../support/platform.ts';
import { gate, inMinutes, times } from '../support/waiting.ts';

const PAGE = 'edges { cursor node { jobId } } pageInfo { hasNextPage hasPreviousPage startCursor endCursor }';

function requestPage(host, list, variables) {
  const query = `query ($first: Int, $after: String, $last: Int, $before: String) {
    workQueue { page: ${list}(first: $first, after: $after, last: $last, before: $before) { ${PAGE} } } }`;
  return host.request(query, variables);
}

const readPage = async (...given) => (await requestPage(...given)).data.workQueue.page;
const idsOf = ({ edges }) => edges.map(({ node }) => node.jobId);

async function walk(host, list, isForwards, betweenPages = () => {}) {
  const pages = [];
  for (let cursor, hasMore = true; hasMore; await betweenPages()) {
    const page = await readPage(host, list, isForwards ? { first: 50, after: cursor } : { last: 50, before: cursor });
    pages[isForwards ? 'push' : 'unshift'](idsOf(page));
    [cursor, hasMore] = isForwards
      ? [page.pageInfo.endCursor, page.pageInfo.hasNextPage]
      : [page.pageInfo.startCursor, page.pageInfo.hasPreviousPage];
  }
  return pages.flat();
}

test.each([
  ['at the very same instant', "interval '0'"],
  ['within one millisecond', "id * interval '1 microsecond'"],
])('120 jobs that die %s each appear once, forwards and backwards', async (_, offset) => {
  const host = await startHost();
  const newestFirst = (
    await host.runUntilDead(
      times(120, () => ({})),
      120,
    )
  ).toReversed();
  await host.sql.unsafe(`UPDATE workqueue.dead_jobs SET failed_at = date_trunc('second', now()) + ${offset}`);

  expect(await walk(host, 'deadJobs', true)).toEqual(newestFirst);
  expect(await walk(host, 'deadJobs', false)).toEqual(newestFirst);
  expect(await host.ids('deadJobs')).toEqual(newestFirst.slice(0, 50));
});

test('a backlog of many uneven lanes is walked in order, forwards and backwards', async () => {
  const host = await startHost();
  const later = times(5, (index) => inMinutes(60 + index));
  // One type has half of the jobs, and many jobs fall due at the same instant.
  const jobs = times(600, (index) => ({
    type: index % 2 ? 'common' : `type-${index % 23}`,
    agent: index % 7 ? null : 'default',
    priority: index % 11 ? 'NORMAL' : 'HIGH',
    runAt: later[index < 100 ? 0 : (index * index) % 5],
  }));
  const ids = await host.enqueueMany(jobs);
  const inOrder = jobs
    .map((job, index) => ({ ...job, jobId: ids[index] }))
    .sort((a, b) => a.priority.localeCompare(b.priority) || a.runAt - b.runAt || a.jobId - b.jobId)
    .map(({ jobId }) => jobId);

  expect(await walk(host, 'queuedJobs', true)).toEqual(inOrder);
  expect(await walk(host, 'queuedJobs', false)).toEqual(inOrder);
  const { edges } = await readPage(host, 'queuedJobs', { first: 500 });
  const between = { after: edges[60].cursor, before: edges[300].cursor };
  expect(idsOf(await readPage(host, 'queuedJobs', { ...between, first: 30 }))).toEqual(inOrder.slice(61, 91));
  expect(idsOf(await readPage(host, 'queuedJobs', { ...between, last: 30 }))).toEqual(inOrder.slice(270, 300));
});

test('no row that stays in place is skipped or repeated while jobs die or start', async () => {
  const host = await startHost();
  const dead = (await host.runUntilDead(times(120, () => ({})))).toReversed();
  expect(await walk(host, 'deadJobs', true, () => host.runUntilDead([{}, {}]))).toEqual(dead);

  const queued = await host.enqueueMany(times(120, () => ({})));
  const held = gate();
  const startSome = async () => {
    const before = held.started.length;
    await host.startWorker({ handlers: { task: held.handler }, concurrency: { task: 7 } });
    await held.reach(before + 7);
  };
  expect(await walk(host, 'queuedJobs', true, startSome)).toEqual(queued);
});

test.each(['deadJobs', 'queuedJobs', 'processingJobs'])(
  '%s pages as the Relay specification says, for any arguments',
  async (list) => {
    const host = await startHost();
    const jobs = times(14, (index) => ({
      type: ['a', 'b'][index % 2],
      priority: ['LOW', 'HIGH', 'CRITICAL'][index % 3],
      agent: index % 5 ? null : 'default',
    }));
    await (list === 'deadJobs' ? host.runUntilDead(jobs) : host.enqueueMany(jobs));
    if (list === 'processingJobs') {
      const held = gate();
      await host.startWorker({ handlers: { a: held.handler, b: held.handler }, concurrency: { a: 7, b: 7 } });
      await held.reach(14);
    }
    const { edges: all } = await readPage(host, list, {});
    expect(all).toHaveLength(14);

    const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
    const property = fc.property(
      maybe(fc.nat(15)),
      maybe(fc.nat(13)),
      maybe(fc.nat(15)),
      maybe(fc.nat(13)),
      async (first, after, last, before) => {
        const between = all.slice(after === undefined ? 0 : after + 1, before);
        const head = between.slice(0, first);
        const edges = last === undefined ? head : head.slice(Math.max(0, head.length - last));
        const page = await readPage(host, list, {
          first,
          after: all[after]?.cursor,
          last,
          before: all[before]?.cursor,
        });

        expect(page).toMatchObject({
          edges,
          pageInfo: { startCursor: edges[0]?.cursor ?? null, endCursor: edges.at(-1)?.cursor ?? null },
        });
        if (first === undefined && last === undefined) return;
        expect(page.pageInfo).toMatchObject({
          hasNextPage: first === undefined ? before !== undefined : between.length > first,
          hasPreviousPage: last === undefined ? after !== undefined : between.length > last,
        });
      },
    );
    await fc.assert(property, { seed: 5, numRuns: 200 });
  },
);

test('a cursor keeps its place when its job has gone', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany([{}, {}, {}]);
  const { pageInfo } = await readPage(host, 'queuedJobs', { first: 1 });
  await host.queue.cancel({ workspaceId: HOME, jobIds: [ids[0]] });

  const next = await readPage(host, 'queuedJobs', { first: 5, after: pageInfo.endCursor });
  expect([idsOf(next), next.pageInfo.hasPreviousPage]).toEqual([ids.slice(1), false]);
});

test('a bad cursor or size is an error that names the argument', async () => {
  const host = await startHost();
  await host.runUntilDead([{}]);
  await host.enqueue();
  const own = (await readPage(host, 'deadJobs', {})).pageInfo.endCursor;
  const foreign = (await readPage(host, 'queuedJobs', {})).pageInfo.endCursor;

  for (const [variables, message] of [
    [{ after: 'garbage' }, 'deadJobs: "after" is not a cursor from this list.'],
    [{ after: '' }, 'deadJobs: "after" is not a cursor from this list.'],
    [{ after: `${own}A` }, 'deadJobs: "after" is not a cursor from this list.'],
    [{ before: foreign }, 'deadJobs: "before" is not a cursor from this list.'],
    [{ first: -1 }, 'deadJobs: "first" must be a whole number between 0 and 500, got -1.'],
    [{ last: 10_000 }, 'deadJobs: "last" must be a whole number between 0 and 500, got 10000.'],
  ]) {
    expect((await requestPage(host, 'deadJobs', variables)).errors).toMatchObject([
      { message, extensions: { code: 'BAD_USER_INPUT' } },
    ]);
  }
});

test('a cursor reads back as its position, and no change to it reads as any', async () => {
  const position = fc.record({
    rank: fc.constantFrom(10, 20, 30, 40),
    at: fc
      .tuple(
        fc.date({ min: new Date(0), max: new Date('9999-12-31'), noInvalidDate: true }),
        fc.integer({ min: 100, max: 999 }),
      )
      .map(([date, micros]) => date.toISOString().replace('Z', `${micros}Z`)),
    jobId: fc.bigInt(1n, 2n ** 63n - 1n).map(String),
  });
  const property = fc.property(
    position,
    fc.nat(),
    fc.nat(2),
    fc.string({ unit: 'binary', maxLength: 3 }),
    (place, where, removed, added) => {
      const cursor = encodeCursor('list', place);
      const changed = [...cursor].toSpliced(where % cursor.length, removed, added).join('');
      expect(decodeCursor('list', cursor)).toEqual(place);
      expect(decodeCursor('another', cursor)).toBeNull();
      if (changed !== cursor) expect(decodeCursor('list', changed)).toBeNull();
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 5000 });
});

test('a forged cursor with an impossible place is refused, not sent to the database', () => {
  const good = { rank: 20, at: '2026-01-01T00:00:00.000000Z', jobId: '1' };
  for (const bad of [
    { at: '2026-02-30T00:00:00.000000Z' },
    { at: '0000-01-01T00:00:00.000000Z' },
    { rank: 99 },
    { jobId: '9'.repeat(19) },
  ]) {
    expect(decodeCursor('list', encodeCursor('list', { ...good, ...bad }))).toBeNull();
  }
});
