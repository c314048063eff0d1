import { connect } from '../support/database.ts';
import { serverTest } from '../support/needs.ts';
import { hostOn, startHost } from '../support/platform.ts';
import { times } from '../support/waiting.ts';

/** 50 dead jobs, and a host whose statements are counted. */
async function counted(incidents) {
  const writer = await startHost();
  await writer.runUntilDead(
    times(50, (index) => ({ incidentId: `inc-${index % incidents}`, error: new Error(`Cause ${'abcde'[index % 5]}`) })),
    50,
  );
  const sent = [];
  const host = hostOn({ database: connect(writer.url, { debug: (_, text) => sent.push(text) }) });
  host.loadIncidents = async (_, ids) => ids.map((id) => ({ id, title: id }));
  await host.read('asOf');
  async function cost(query) {
    sent.length = 0;
    host.lookups.length = 0;
    expect((await host.request(query)).errors).toBeUndefined();
    const statements = sent.filter((text) => text.includes('"workqueue".'));
    return { statements: statements.length, lookups: host.lookups.map((ids) => ids.length) };
  }
  // Each round trip makes the planner's settings once.
  const roundTrips = () => sent.filter((text) => text.includes('plan_cache_mode')).length;
  return { host, cost, roundTrips };
}

serverTest('a page of 50 dead jobs over 20 incidents makes one lookup and a fixed number of statements', async () => {
  const { cost } = await counted(20);
  const page = (first) => `{ workQueue { asOf summaries { type } totals { dead }
    deadJobs(first: ${first}) { totalCount pageInfo { hasNextPage } nodes { incident { title } failureGroup { jobCount } } } } }`;

  expect(await cost(page(50))).toEqual({ statements: 4, lookups: [20] });
  expect(await cost(page(1))).toEqual({ statements: 4, lookups: [1] });
});

serverTest('50 incidents, each with its dead jobs, make one lookup and three statements', async () => {
  const { cost } = await counted(50);
  const query =
    '{ workQueue { deadJobs { nodes { incident { deadJobs { totalCount nodes { incident { title } } } } } } } }';
  expect(await cost(query)).toEqual({ statements: 3, lookups: [50] });
});

serverTest('50 aliased node fields make one lookup and one statement', async () => {
  const { host, cost } = await counted(50);
  const { nodes } = (await host.read('deadJobs { nodes { id incident { id } } }')).deadJobs;
  const aliased = (ids) =>
    `{ ${ids.map((id, index) => `n${index}: node(id: "${id}") { ... on DeadJob { incident { title } } }`).join(' ')} }`;

  expect(await cost(aliased(nodes.map(({ id }) => id)))).toEqual({ statements: 1, lookups: [50] });
  expect(await cost(aliased(nodes.map(({ incident }) => incident.id)))).toEqual({ statements: 0, lookups: [50] });
});

serverTest('the figures come in one round trip with all that is asked of them, in fragments too', async () => {
  const { cost, roundTrips } = await counted(1);
  await cost(`{ workQueue { asOf totals { dead capacity availableSlots latency { p50Seconds } }
      summaries { ...Verdict ... on QueueSummary { activity { died } } } mostUrgent { fullLimit } } }
    fragment Verdict on QueueSummary { verdict: health { status reason } }`);
  expect(roundTrips()).toBe(1);

  // The verdicts' evidence holds the figures, so beside it there are only the trends and the holds.
  expect((await cost('{ workQueue { asOf totals { dead } summaries { health { status } } } }')).statements).toBe(3);
});
