import * as fc from 'fast-check';
import { errorText } from '../../dist/errors/error-text.js';
import { causeOf } from '../../dist/errors/signature.js';
import { serverTest } from '../support/needs.ts';
import { startHost } from '../support/platform.ts';
import { eventually, times } from '../support/waiting.ts';
import { faults } from './provoked-errors.ts';

const signatureOf = (error) => causeOf('task', error).signature;

async function groupsByCause(set) {
  const host = await startHost();
  const provoke = (await faults(host.sql))[set];
  const causes = Object.keys(provoke);
  await host.enqueueMany(causes.flatMap((description) => times(5, () => ({ description, maxAttempts: 1 }))));
  await host.startWorker({ handlers: { task: ({ description }) => provoke[description]() } });
  await eventually(async () =>
    expect(await host.read('totals { dead }')).toEqual({ totals: { dead: 5 * causes.length } }),
  );

  const { nodes } = (
    await host.read('deadJobs(first: 500) { nodes { description lastError failureGroup { signature jobCount } } }')
  ).deadJobs;
  expect(nodes.filter(({ failureGroup }) => failureGroup.jobCount !== 5)).toEqual([]);
  expect(new Set(nodes.map(({ description, failureGroup }) => `${description} ${failureGroup.signature}`)).size).toBe(
    causes.length,
  );
}

for (const set of ['developed', 'keptAside']) {
  serverTest(`real errors (${set}) fall into one group for each cause`, () => groupsByCause(set));
}

test.each([
  ['Incident 404 not found', 'Incident 17 not found'],
  ['Timed out after 500 ms', 'Timed out after 2m30s', 'Timed out after 1.5 seconds'],
  ['Got 500 rows, expected 1 row', 'Got 3 rows, expected 12 rows'],
  ['Gave up after 1 retry', 'Gave up after 3 retries'],
  [
    'connect ECONNREFUSED 10.0.0.1:5432',
    'connect ECONNREFUSED ::1:6543',
    'connect ECONNREFUSED [2001:db8::7]:80',
    'connect ECONNREFUSED localhost:3000',
  ],
  [
    'Expired at 2026-01-02T03:04:05.678Z',
    'Expired at Tue, 03 Feb 2026 10:00:00 GMT',
    'Expired at Wed Mar 04 2026 09:10:11 GMT+0100 (Central European Standard Time)',
  ],
  ['No such customer: cus_NffrFeUfNV2Hib', 'No such customer: cus_QwErTyUiOpAsDf'],
  ['Commit deadbeefcafe is gone', 'Commit 123456789012 is gone', 'Commit 9f86d081884c is gone'],
  ['Could not notify a@example.com', 'Could not notify first.last+tag@mail.example.org'],
  [
    'GET https://api.example.com/v1/users/12/keys failed',
    'GET https://api.example.com/v1/users/u_9x/keys?after=abc failed',
  ],
  ['Missing rows 1, 2, 3', 'Missing rows 7'],
  ['Pod api-7d9f8b6c5-x2x4z evicted', 'Pod api-5c6b7f9d8-qwrtp evicted'],
  ['Ticket INC-1234 is locked', 'Ticket INC-7 is locked'],
  ['File is 1.5 MB', 'File is 900 bytes'],
  ['{"traceId":"abcdef","error":"busy"}', '{"traceId":"qrstuv","error":"busy"}'],
  ...['Rate limit exceeded, include the request ID %.', 'Rate limit exceeded (%)', 'x-request-id: % was limited'].map(
    (message) =>
      ['E068:1718:F07C6', 'CBDA:28A5:946476', 'ABCD:EFAB:CDEFA:1F2E3D:65A1B2C3'].map((id) => message.replace('%', id)),
  ),
  ['Busy, request id: abcdefgh', 'Busy, request id: iad1::x7k2p-1700000000000-0a1b', 'Busy, request id: [redacted]'],
  ['Busy (ray 8a1b2c3d4e5f6a7b-FRA)', 'Busy (ray 9f8e7d6c5b4a3921-IAD)'],
  ['No file [redacted]', 'No file 550e8400-e29b-41d4-a716-446655440000'],
  ['Refused by 10.0.0.1; Refused by 10.0.0.2; Refused by ::1', 'Refused by 10.0.0.9'],
  ...[
    'The value of "offset" is out of range. It must be >= 0 and <= 90. Received % (code ERR_OUT_OF_RANGE)',
    'The "path" argument must be of type string. Received type number (%) (code ERR_INVALID_ARG_TYPE)',
  ].map((message) => ['401', '503', '8567'].map((value) => message.replace('%', value))),
  ['Host web-server-1 is down', 'Host web-server-27 is down'],
])('"%s" is the same cause as its variants', (...errors) => {
  expect(new Set(errors.map((error) => causeOf('task', error)).map(({ signature }) => signature)).size).toBe(1);
});

test.each([
  ['HTTP 500', 'HTTP 503'],
  ['Request failed with status code 401', 'Request failed with status code 403'],
  ['Expected a redirect. Received 401', 'Expected a redirect. Received 503'],
  ['Upstream returned 502', 'Upstream returned 504'],
  ['429 {"type":"error"}', '529 {"type":"error"}'],
  ['GET https://api.example.com/users/1 404', 'GET https://api.example.com/users/1 410'],
  ['{"statusCode":500}', '{"statusCode":502}'],
  ['connect ECONNREFUSED 10.0.0.1:80', 'connect ETIMEDOUT 10.0.0.1:80'],
  ['Query failed (code 23505)', 'Query failed (code 40P01)'],
  ['Process exited with code 1', 'Process exited with code 137'],
  ['ORA-00942 occurred', 'ORA-01017 occurred'],
  ['Error 1062: failed', 'Error 1213: failed'],
  ['relation "users" does not exist', 'relation "orders" does not exist'],
  ['GET https://api.example.com/charges failed', 'GET https://api.example.com/refunds failed'],
  ['getUserById is not a function', 'getTeamById is not a function'],
  ['The model `gpt-4o` does not exist', 'The model `text-embedding-3-large` does not exist'],
  ['The model `gpt-4` does not exist', 'The model `gpt-5` does not exist'],
  ['model: claude-3-5-sonnet-20241022', 'model: claude-3-7-sonnet-20250219'],
  ['Rate limit reached for gpt-4o', 'Rate limit reached for gpt-4o-mini'],
  ['No capacity in us-east-1', 'No capacity in eu-west-1'],
  ['column "address1" does not exist', 'column "address2" does not exist'],
  ["Cannot find module 'sqlite3'", "Cannot find module 'mysql2'"],
])('"%s" is not the same cause as "%s"', (first, second) => {
  expect(signatureOf(first)).not.toBe(signatureOf(second));
});

test('a connection that fails is one cause, however many addresses were tried and in whatever order', () => {
  const refused = (address) =>
    Object.assign(new Error(`connect ECONNREFUSED ${address}:443`), { code: 'ECONNREFUSED' });
  const tried = (...addresses) => Object.assign(new AggregateError(addresses.map(refused)), { code: 'ECONNREFUSED' });
  const causes = [
    refused('10.0.0.1'),
    tried('::1', '127.0.0.1'),
    tried('10.0.0.1', '10.0.0.2', '2001:db8::1', '2001:db8::2'),
    tried(...times(12, (index) => `10.0.0.${index}`)),
  ];
  const errors = causes.map((cause) => errorText(new TypeError('fetch failed', { cause })));
  expect(new Set(errors.map(signatureOf)).size).toBe(1);
});

test('no id, number, time or address changes a signature, and the status always does', async () => {
  const date = fc.date({ min: new Date(0), max: new Date(4e12), noInvalidDate: true });
  const parts = fc.tuple(fc.uuid(), fc.nat(), date, fc.oneof(fc.ipV4(), fc.constant('[fe80::1]')), fc.nat(65_535));
  const error = (status, [id, amount, at, address, port]) =>
    `Job ${id} got HTTP ${status} from http://${address}:${port}/items/${amount} at ${at.toISOString()} after ${amount}ms`;
  const property = fc.property(parts, parts, (first, second) => {
    expect(signatureOf(error(500, first))).toBe(signatureOf(error(500, second)));
    expect(signatureOf(error(500, first))).not.toBe(signatureOf(error(503, first)));
  });
  await fc.assert(property, { seed: 7, numRuns: 1000 });
});

test('any text gets a signature and a pattern that can be stored', async () => {
  const property = fc.property(fc.string({ unit: 'grapheme', size: 'large' }), (text) => {
    const { signature, pattern } = causeOf('task', text);
    expect([/^[\da-f]{20}$/.test(signature), pattern.isWellFormed(), pattern.length <= 1000]).toEqual([
      true,
      true,
      true,
    ]);
  });
  await fc.assert(property, { seed: 8, numRuns: 300 });
});
