import * as fc from 'fast-check';
import {
  getNamedType,
  getNullableType,
  isAbstractType,
  isCompositeType,
  isEnumType,
  isInputObjectType,
  isListType,
  isRequiredArgument,
} from 'graphql';
import { createWorkQueueHandler } from 'workqueue';
import { startHost } from '../support/platform.ts';
import { servedSchema } from '../support/schema.ts';
import { gate, times } from '../support/waiting.ts';

const schema = servedSchema();
const CODES = ['BAD_USER_INPUT', 'FORBIDDEN', 'GRAPHQL_VALIDATION_FAILED', 'GRAPHQL_PARSE_FAILED'];
const INTEGERS = [0, 1, 2, 2, 3, 10, 50, 500, 501, 4000, -1, 2 ** 31 - 1];
const NAMES = ['constructor', '__proto__', 'toString', 'then', 'class', 'data', 'errors', 'parent', 'n'.repeat(255)];

/** Makes one request from the schema. Most are valid, and many come near a limit or pass it. */
async function randomRequest(seed, texts) {
  const numbers = await fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 3000 });
  let drawn = 0;
  const below = (count) => numbers[drawn++ % numbers.length] % count;
  const oneIn = (count) => below(count) === 0;
  const pick = (items) => items[below(items.length)];
  const variables = {};
  const definitions = [];
  const fragments = [];
  let fields = 0;

  function randomValue(type) {
    const named = getNamedType(type);
    if (oneIn(25)) return null;
    if (isListType(getNullableType(type)))
      return times(pick([0, 1, 2, 2, 30]), () => randomValue(named) ?? randomValue(named));
    if (isEnumType(named)) return pick(named.getValues()).name;
    if (!isInputObjectType(named)) return { Int: pick(INTEGERS), Boolean: oneIn(2) }[named.name] ?? pick(texts);
    const given = Object.values(named.getFields()).filter(() => oneIn(4));
    return Object.fromEntries(given.map((field) => [field.name, randomValue(field.type)]));
  }

  function argumentOf({ name, type, defaultValue }) {
    const value = randomValue(type);
    const isPlain = !isInputObjectType(getNamedType(type)) && !isEnumType(getNamedType(type));
    if (isPlain && value !== null && oneIn(2)) return `${name}: ${JSON.stringify(value)}`;
    const variable = oneIn(10) ? pick(NAMES) : `v${definitions.length}`;
    definitions.push(`$${variable}: ${defaultValue === undefined ? type : getNullableType(type)}`);
    variables[variable] = value;
    return `${name}: $${variable}`;
  }

  function selectionOf(type, depth) {
    if (oneIn(isAbstractType(type) ? 2 : 10)) {
      const narrowed = isAbstractType(type) ? pick(schema.getPossibleTypes(type)) : type;
      const selections = selectionsOf(narrowed, depth);
      if (oneIn(2)) return `... on ${narrowed} ${selections}`;
      fragments.push(`fragment F${fragments.length} on ${narrowed} ${selections}`);
      return `...F${fragments.length - 1}`;
    }
    const hasRoom = depth > 0 && fields++ < 60;
    const field = pick(
      Object.values(type.getFields()).filter((each) => hasRoom || !isCompositeType(getNamedType(each.type))),
    );
    if (!field) return '__typename';
    const given = field.args.filter(
      (each) => isRequiredArgument(each) || oneIn(/after|before|Id/.test(each.name) ? 20 : 3),
    );
    const result = getNamedType(field.type);
    const call = `${field.name}${given.length > 0 ? `(${given.map(argumentOf)})` : ''}`;
    const text = `${call} ${isCompositeType(result) ? selectionsOf(result, depth - 1) : ''}`;
    const alias = () => (oneIn(10) ? pick(NAMES) : `a${drawn++}`);
    if (oneIn(40)) return times(pick([5, 40, 199]), () => `a${drawn++}: ${text}`).join(' ');
    return field.args.length > 0 || oneIn(8) ? `${alias()}: ${text}` : text;
  }

  const selectionsOf = (type, depth) => `{ ${times(1 + below(4), () => selectionOf(type, depth)).join(' ')} }`;
  const selections = selectionsOf(schema.getQueryType(), pick([3, 5, 8, 22]));
  const query = `query ${definitions.length > 0 ? `(${definitions})` : ''} ${selections} ${fragments.join(' ')}`;
  return { query: oneIn(30) ? query.slice(0, below(query.length)) : query, variables };
}

/** A reply without what the clock changes. */
const steady = (text) =>
  JSON.stringify(JSON.parse(text).data)?.replace(/\d+\.\d+(e-\d+)?|"\d{4}-[^"]*"|"[^"]* due[^"]*"/g, '0');

test('no generated query gives an unexpected error or too large a reply, and compiling changes no answer', async () => {
  const host = await startHost();
  host.addIncident({ id: 'inc-1', title: 'Slow' });
  const job = { incidentId: 'inc-1', description: 'long '.repeat(800) };
  const [dead] = await host.runUntilDead(
    times(30, () => job),
    30,
  );
  await host.queue.retry({ workspaceId: 'home', jobId: dead, requestedBy: 'user-1', confirm() {} });
  await host.enqueueMany(times(30, () => job));
  const held = gate();
  await host.startWorker({ handlers: { task: held.handler } });
  await held.reach(1);
  const read = await host.read('id deadJobs(first: 1) { edges { cursor node { id incident { id } } } }');
  const [{ cursor, node }] = read.deadJobs.edges;
  const texts = [
    read.id,
    node.id,
    node.incident.id,
    cursor,
    dead,
    '31',
    '40',
    'task',
    'inc-1',
    'home',
    'long',
    '',
    '\0',
    '\ud800',
    'x'.repeat(600),
  ];

  async function send(handler, params) {
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(params) };
    return (await handler.fetch('http://localhost/graphql', request)).text();
  }
  let handler;
  const seen = { answered: 0, pastALimit: 0 };
  for (const seed of times(Number(process.env.FUZZ_RUNS ?? 400), Number)) {
    // A handler compiles only so much in a minute.
    if (seed % 20 === 0)
      handler = createWorkQueueHandler({
        queue: host.queue,
        viewer: () => host.viewer,
        loadIncidents: host.loadIncidents,
      });
    const params = await randomRequest(seed, texts);
    const reply = await send(handler, params);
    const { errors = [] } = JSON.parse(reply);
    expect([seed, errors.filter(({ extensions }) => !CODES.includes(extensions?.code))]).toEqual([seed, []]);
    expect(Buffer.byteLength(reply)).toBeLessThanOrEqual(10_000_000);
    if (errors.some(({ message }) => message.includes('limit of'))) seen.pastALimit += 1;
    if (errors.length > 0 || params.query.includes('activity')) continue;
    seen.answered += 1;
    await send(handler, params);
    expect([seed, steady(await send(handler, params))]).toEqual([seed, steady(reply)]);
  }

  expect(host.logs).toEqual([]);
  expect(Math.min(seen.answered, seen.pastALimit)).toBeGreaterThan(20);
}, 600_000);
