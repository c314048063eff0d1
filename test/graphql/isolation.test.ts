import {
  getNamedType,
  getNullableType,
  isAbstractType,
  isCompositeType,
  isInputObjectType,
  isListType,
  isObjectType,
  isRequiredArgument,
} from 'graphql';
import { HOME, startHost } from '../support/platform.ts';
import { servedSchema } from '../support/schema.ts';
import { gate, inMinutes, times } from '../support/waiting.ts';

// The schema drives this test, so a new field or argument is walked without anyone adding it here.
const schema = servedSchema();
/** A longer list would take some queries past the cost limit. */
const LIST_LENGTH = 30;
const MARK = 'foreign';
/** These change with the clock, whatever any workspace does. */
const CLOCKS = /^(asOf|start|lastSeenAt|oldestWaitingSeconds|runningSeconds|reason)$/;

/** Fills a workspace with a job in every state. Everything that it names holds `mark`, apart from what both share. */
async function fill(host, workspaceId, mark) {
  const job = (type, rest) => ({
    workspaceId,
    type,
    description: `${mark} text`,
    incidentId: `${mark}-incident`,
    workflowId: `${mark}-flow`,
    ...rest,
  });
  for (const id of [`${mark}-incident`, 'shared'])
    host.addIncident({ workspaceId, id, title: `${mark} title`, url: `/${mark}` });
  const [dead] = await host.runUntilDead([
    job(`${mark}-dead`, { error: new Error(`${mark} error`) }),
    job('shared', { incidentId: 'shared', workflowId: 'shared' }),
    job('shared'),
  ]);
  await host.failOnce([job('flaky'), job(`${mark}-flaky`, { error: new Error(`${mark} error`) })]);
  await host.queue.retry({ workspaceId, jobId: dead, requestedBy: `${mark}-person`, confirm() {} });
  const [cancelled] = await host.enqueueMany([
    job('shared'),
    job('shared', { agent: `${mark}-offline` }),
    job('shared', { runAt: inMinutes(90) }),
    job('busy'),
  ]);
  await host.queue.cancel({ workspaceId, jobIds: [cancelled] });
  await host.queue.pause({ workspaceId, type: mark === MARK ? 'shared' : 'unused', reason: `${mark} reason` });
  await host.queue.schedule({ ...job(`${mark}-poll`), key: `${mark}-key`, everyMs: 3_600_000 });
  const held = gate();
  await host.startWorker({ workspaceId, agent: `${mark}-agent`, handlers: { busy: held.handler } });
  await held.reach(1);
}

const objectsOf = (type) => (isAbstractType(type) ? schema.getPossibleTypes(type) : [type]);

/** Literals for an argument: each text alone, or many at once where it takes a list. */
function literals(type, texts) {
  const named = getNamedType(type);
  if (isInputObjectType(named))
    return Object.values(named.getFields()).flatMap((field) =>
      literals(field.type, texts).map((literal) => `{ ${field.name}: ${literal} }`),
    );
  if (named.name !== 'String' && named.name !== 'ID') return [];
  if (!isListType(getNullableType(type))) return texts.map((text) => JSON.stringify(text));
  return times(Math.ceil(texts.length / LIST_LENGTH), (part) =>
    JSON.stringify(texts.slice(part * LIST_LENGTH, (part + 1) * LIST_LENGTH)),
  );
}

function leaves(type, depth) {
  const fieldsOf = (object) =>
    Object.values(object.getFields())
      .filter((field) => !CLOCKS.test(field.name) && !field.args.some(isRequiredArgument))
      .filter((field) => depth > 0 || !isCompositeType(getNamedType(field.type)))
      // A queued job's group may be null and a dead job's may not, so the two cannot share a name in a reply.
      .map(
        (field) =>
          `${`${object}.${field.name}` === 'QueuedJob.failureGroup' ? 'retryingGroup: ' : ''}${field.name} ${leaves(getNamedType(field.type), depth - 1)}`,
      );
  return isCompositeType(type)
    ? `{ __typename ${objectsOf(type)
        .map((object) => `... on ${object.name} { ${fieldsOf(object).join(' ')} }`)
        .join(' ')} }`
    : '';
}

/** For every field of every type: a query that reaches it, once without arguments and once with each text in each argument. */
function queriesWith(texts, ownJobIds) {
  const paths = new Map([[schema.getQueryType(), (selection) => `{ ${selection} }`]]);
  const queries = [];
  for (const [type, wrap] of paths) {
    for (const field of Object.values(type.getFields()).filter(({ name }) => !CLOCKS.test(name))) {
      const result = getNamedType(field.type);
      const isPlain = !field.args.some(isRequiredArgument);
      const calls = field.args.flatMap((arg) =>
        literals(arg.type, texts).map((literal) => `(${arg.name}: ${literal})`),
      );
      for (const call of isPlain ? ['', ...calls] : calls)
        queries.push(wrap(`${field.name}${call} ${leaves(result, 1)}`));

      const way = isPlain ? field.name : field.name === 'jobs' && `jobs(jobIds: ${JSON.stringify(ownJobIds)})`;
      for (const next of way && isCompositeType(result) ? objectsOf(result) : []) {
        if (!paths.has(next)) paths.set(next, (selection) => wrap(`${way} { ... on ${next.name} { ${selection} } }`));
      }
    }
  }
  return { queries, reached: [...paths.keys()] };
}

function textsIn(value) {
  return typeof value === 'string' ? [value] : Object.values(value ?? {}).flatMap(textsIn);
}

test("no field shows anything of another workspace, even given that workspace's ids, cursors and signatures", async () => {
  const slowly = { backoffMs: () => 3_600_000 };
  const host = await startHost({ types: { flaky: slowly, 'own-flaky': slowly, [`${MARK}-flaky`]: slowly } });
  const allIds = async () => (await host.sql`SELECT id::text FROM workqueue.jobs`).map(({ id }) => id);
  await fill(host, HOME, 'own');
  const ownIds = await allIds();
  await fill(host, MARK, MARK);

  async function ask(queries, workspaceId) {
    const replies = [];
    for (const query of queries) replies.push(await host.request(query, undefined, workspaceId));
    return replies;
  }
  // Everything that the other workspace can read of itself is then tried as an argument here.
  const foreignIds = (await allIds()).filter((id) => !ownIds.includes(id));
  const theirs = await ask(queriesWith([], foreignIds).queries, MARK);
  const texts = [...new Set(textsIn(theirs.map(({ data }) => data)))].filter(
    (text) => !/^\d{4}-/.test(text) && !schema.getType(text),
  );
  expect(texts).toEqual(expect.arrayContaining([MARK, `${MARK}-incident`, `${MARK}-agent`, ...foreignIds]));

  const { queries, reached } = queriesWith(texts, ownIds);
  const objects = Object.values(schema.getTypeMap()).filter(
    (type) => isObjectType(type) && !type.name.startsWith('__'),
  );
  expect(reached.map(String).sort()).toEqual(objects.map(String).sort());
  const withOther = await ask(queries);
  // A query that is refused as a whole would show nothing.
  expect(queries.filter((query, index) => !withOther[index].data && !query.includes('workQueues'))).toEqual([]);
  expect(withOther.filter((reply) => JSON.stringify(reply).includes(MARK))).toEqual([]);
  expect(new Set(withOther.flatMap(({ errors = [] }) => errors.map(({ extensions }) => extensions.code)))).toEqual(
    new Set(['FORBIDDEN', 'BAD_USER_INPUT']),
  );

  // Numbers can leak too, so the replies must be the very same once the other workspace is gone.
  const tables =
    await host.sql`SELECT table_name AS name FROM information_schema.columns WHERE table_schema = 'workqueue' AND column_name = 'workspace_id' ORDER BY table_name <> 'jobs'`;
  await host.sql.begin(async (tx) => {
    // A rollup between two of these would move changes into totals that have been deleted already.
    await tx`LOCK workqueue.job_count_changes`;
    for (const { name } of tables) await tx`DELETE FROM workqueue.${tx(name)} WHERE workspace_id = ${MARK}`;
  });
  const alone = await ask(queries);
  const sumUp = (replies) =>
    JSON.parse(JSON.stringify(replies), (key, value) =>
      key === 'activity' ? value.map(JSON.stringify).filter((point) => /[1-9]/.test(point)) : value,
    );
  expect(sumUp(alone)).toEqual(sumUp(withOther));
}, 300_000);
