import { sql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/postgres-js';
import * as fc from 'fast-check';
import { errorText } from '../../dist/errors/error-text.js';
import { serverTest } from '../support/needs.ts';
import { startHost } from '../support/platform.ts';
import { freePort } from '../support/programs.ts';

async function stored(errors, options) {
  const host = await startHost(options);
  const ids = await host.runUntilDead(errors.map((error) => ({ error })));
  return Promise.all(ids.map(async (id) => (await host.getJob(id)).lastError));
}

test('whatever a handler throws is recorded as readable text', async () => {
  const circular = new Error('round');
  circular.cause = circular;
  const port = await freePort();
  const cases = [
    [new Error('a\0b \ud800'), 'a\uFFFDb \uFFFD'],
    ['just a string', 'just a string'],
    [undefined, 'A value that is not an Error was thrown: undefined'],
    [{ reason: 'quota', left: 0n }, "A value that is not an Error was thrown: { reason: 'quota', left: 0n }"],
    [{ message: 'Rate limited', status: 429 }, 'Rate limited (status 429)'],
    [new RangeError(''), 'RangeError'],
    [circular, 'round'],
    [
      new AggregateError([new Error('one'), new Error('two')], 'Both failed'),
      'AggregateError: Both failed\nCaused by: one\nCaused by: two',
    ],
    [
      await fetch(`http://127.0.0.1:${port}`).catch((error) => error),
      `TypeError: fetch failed\nCaused by: connect ECONNREFUSED 127.0.0.1:${port}`,
    ],
    [new Proxy({}, { get: () => Symbol.x.y, getPrototypeOf: () => Symbol.x.y }), expect.stringContaining('withheld')],
  ];
  expect(await stored(cases.map(([error]) => error))).toEqual(cases.map(([, text]) => text));
});

test('a 20 MB message is stored shortened, and its cause is kept', async () => {
  const texts = await stored(
    ['x', 'a1-', 'token=', '://a:', '"'].map(
      (unit) => new Error(unit.repeat(20e6 / unit.length), { cause: new Error('The point') }),
    ),
  );
  for (const text of texts) expect([text.length <= 4000, text.endsWith('The point')]).toEqual([true, true]);
});

// Made of parts, so that no scanner mistakes this file for a leak.
const SECRET = ['Zq7', 'xT9kLm2', 'Vb8nRw4YpC6sHd3J'].join('');
const LEAKS = [
  `postgres://app:${SECRET}@db.internal/app`,
  `redis://:p@ss/${SECRET}@cache:6379`,
  `https://${SECRET}@git.example.com/repo`,
  `Authorization: Bearer ${SECRET}`,
  `sent bearer ${SECRET}`,
  `{"headers":{"authorization":"Basic ${SECRET}=="}}`,
  `{"password":"two words ${SECRET}"}`,
  `{\\"api_key\\":\\"${SECRET}\\"}`,
  `{ clientSecret: '${SECRET}' }`,
  `https://api.example.com/v1?access_token=${SECRET}&page=2`,
  `https://maps.example.com/?key=${SECRET}`,
  `https://bucket.example.com/a?X-Amz-Signature=${SECRET}`,
  `X-Api-Key: ${SECRET}`,
  `AWS_SECRET_ACCESS_KEY=${SECRET}`,
  `host=db password=${SECRET} user=app`,
  `Cookie: theme=dark; session=${SECRET}`,
  `Incorrect API key provided: ${SECRET}`,
  `mysql --password ${SECRET}`,
  ...['sk-', 'sk_live_', 'ghp_', 'xoxb-', 'AIza', 'glpat-'].map((prefix) => `rejected ${prefix}${SECRET}`),
  `bad eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.${SECRET}`,
  `-----BEGIN RSA ${'PRIVATE'} KEY-----\n${SECRET}\n-----END RSA PRIVATE KEY-----`,
  `POST https://hooks.slack.com/services/T0/B0/${SECRET}`,
  `Wrapped: Failed query: select $1\nparams: ${SECRET}`,
];

test('no secret in a usual format is stored', async () => {
  const texts = await stored([
    ...LEAKS.map((leak) => new Error('Outer', { cause: new Error(leak) })),
    { config: { password: SECRET } },
  ]);
  expect(texts.filter((text) => text.includes(SECRET.slice(0, 4)))).toEqual([]);
});

test('no part of a secret shows, wherever the cut falls and whatever surrounds it', async () => {
  const filler = fc.constantFrom(
    'word ',
    'é ',
    'password=aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa ',
  );
  const property = fc.property(
    fc.constantFrom(...LEAKS),
    filler,
    fc.constantFrom(0, 4000, 16_000),
    fc.nat(70),
    fc.string(),
    (leak, unit, cut, into, tail) => {
      const before = ''.padEnd(Math.max(0, cut - into - 1), unit);
      expect(errorText(new Error(`${before} ${leak} ${tail}`))).not.toContain(SECRET.slice(0, 4));
    },
  );
  await fc.assert(property, { seed: 9, numRuns: 3000 });
});

serverTest("a database error's query and bound values are not stored", async () => {
  const host = await startHost();
  await host.sql`CREATE TABLE people (email text UNIQUE)`;
  await host.sql.unsafe(
    "CREATE FUNCTION refuse(what text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN RAISE 'No such person: %', what; END $$",
  );
  const db = drizzle(host.sql);
  const errors = [];
  for (const query of [
    db.execute(sql`INSERT INTO people VALUES (${'private-value'}), (${'private-value'})`),
    db.execute(sql`SELECT refuse(${'private-value'})`),
    host.sql`SELECT ${'private-value'}::text::int`,
    host.sql`SELECT refuse(${'private-value'})`,
  ]) {
    errors.push(await query.catch((error) => error));
  }
  await host.runUntilDead(errors.map((error) => ({ error })));

  const { nodes } = (await host.read('deadJobs { nodes { lastError failureGroup { pattern } } }')).deadJobs;
  expect(JSON.stringify(nodes)).not.toMatch(/private-value|INSERT/);
  expect(nodes[3].lastError).toBe(
    'A database query failed\nCaused by: PostgresError: duplicate key value violates unique constraint "people_email_key" (code 23505)',
  );
});

test("the host's redact removes more, from errors and from the log", async () => {
  const redact = (text) => text.replace(/patient \w+/g, 'a patient');
  const host = await startHost({ redact });
  const [jobId] = await host.runUntilDead([
    { incidentId: 'inc-1', error: new Error(`No chart for patient 4711, token=${SECRET}`) },
  ]);
  host.loadIncidents = () => Promise.reject(new Error('patient 4711'));
  await host.request('{ workQueue { deadJobs { nodes { incident { title } } } } }');

  expect(await host.getJob(jobId)).toMatchObject({ lastError: 'No chart for a patient, token=[redacted]' });
  expect(host.logs).toMatchObject([{ error: 'a patient' }]);
});

test.each([
  'password authentication failed for user "app"',
  'Unexpected token \'<\', "<html>" is not valid JSON',
  'Unexpected token: }',
  'Failed to refresh token: connection refused',
  'Bearer token is missing',
  'Basic authentication is not supported',
  'Invalid password: too short',
  'max_tokens: 4096 exceeds the limit',
  'GET https://example.com:8080/users/@me?page=2 returned 404',
  'Could not notify someone@example.com about task-1234567890 in us-east-1',
  'Job 550e8400-e29b-41d4-a716-446655440000 at commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b failed',
  'The API key has expired; the secret was rotated',
])('an ordinary error stays readable: %s', (message) => {
  expect(errorText(new Error(message))).toBe(message);
});

test('any value gives text that PostgreSQL can store', async () => {
  const pieces = fc.constantFrom(
    '\0',
    '\ud800',
    '😀',
    'token',
    '=',
    ':',
    '"',
    '\\',
    '://',
    '@',
    ' ',
    'x'.repeat(1999),
    'Bearer ',
    '-----BEGIN PRIVATE KEY-----',
  );
  const thrown = fc.oneof(
    fc.anything({ withBigInt: true, withMap: true, withNullPrototype: true }),
    fc.array(pieces).map((parts) => new Error(parts.join(''))),
  );
  const property = fc.property(thrown, (value) => {
    const text = errorText(value);
    expect([text.length > 0 && text.length <= 4000, text.isWellFormed(), text.includes('\0')]).toEqual([
      true,
      true,
      false,
    ]);
  });
  await fc.assert(property, { seed: 10, numRuns: 3000 });
});
