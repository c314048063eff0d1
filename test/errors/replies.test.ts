import { errorText } from '../../dist/errors/error-text.js';
import { causeOf } from '../../dist/errors/signature.js';

const failure = (message, fields) => Object.assign(new Error(message), fields);
const FAILED = 'Request failed with status code 400';
const withReply = (data) => failure(FAILED, { response: { status: 400, headers: { 'x-user': 'private' }, data } });

test.each([
  ['an OAuth reply', withReply({ error: 'invalid_grant', user: 'private' }), `${FAILED}: invalid_grant (status 400)`],
  [
    'a nested error',
    withReply({ error: { message: 'Too long', type: 'invalid_request', input: 'private' } }),
    `${FAILED}: Too long: invalid_request (status 400)`,
  ],
  [
    'a list of errors',
    withReply({ errors: [{ code: 17, title: 'No such team', source: 'private' }] }),
    `${FAILED}: code 17: No such team (status 400)`,
  ],
  ['JSON as text', withReply('{"message":"Closed","owner":"private"}'), `${FAILED}: Closed (status 400)`],
  ['JSON as bytes', withReply(Buffer.from('{"message":"Closed"}')), `${FAILED}: Closed (status 400)`],
  ['XML', withReply('<Error><Code>SlowDown</Code><Key>private</Key></Error>'), `${FAILED}: SlowDown (status 400)`],
  ['a line of text', withReply('Quota exceeded\n'), `${FAILED}: Quota exceeded (status 400)`],
  ['a web page', withReply('<html><body>private</body></html>'), `${FAILED} (status 400)`],
  ['a resource', withReply({ title: 'private', description: 'private' }), `${FAILED} (status 400)`],
  [
    'a secret',
    withReply({ message: 'Refused password=private' }),
    `${FAILED}: Refused password=[redacted] (status 400)`,
  ],
  [
    'metadata',
    failure('UnknownError', { name: 'Unknown', $metadata: { httpStatusCode: 403, requestId: 'private' } }),
    'Unknown: UnknownError (status 403)',
  ],
  ['no Error at all', { status: 422, body: { error: 'locked', row: 'private' } }, 'Error: locked (status 422)'],
  ['a fetch Response', new Response('private', { status: 503 }), 'Error (status 503)'],
  [
    'no status',
    failure('Forbidden', { code: 403, response: { body: { errors: [{ message: 'No credit' }] } } }),
    'Forbidden: No credit (code 403)',
  ],
  [
    'two codes',
    failure('Declined', { code: 'declined', decline_code: 'lost_card' }),
    'Declined (code declined, code lost_card)',
  ],
  ['a web page for a message', failure('<html><title>Bad gateway</title>private</html>'), 'a web page, "Bad gateway"'],
  ['the exchange in its message', failure('Not found: {"response":{"data":"private"},"request":{}}'), 'Not found'],
  ['what was sent', failure('Socket closed', { body: 'private', data: { message: 'private' } }), 'Socket closed'],
])('of an error with %s, the status, code and reason are kept and no more', (_, error, text) => {
  expect(errorText(error)).toBe(text);
});

test('errors that differ only in their reply or status are different causes', () => {
  const unknown = (httpStatusCode) => failure('UnknownError', { $metadata: { httpStatusCode } });
  const errors = [
    withReply({ error: 'invalid_grant' }),
    withReply({ error: 'invalid_client' }),
    withReply({ code: 21211 }),
    withReply({ code: 21614 }),
    unknown(403),
    unknown(503),
  ];
  expect(new Set(errors.map((error) => causeOf('task', errorText(error)).signature)).size).toBe(errors.length);
});

const inner = new Error('The point', { cause: new Error('deeper') });

test.each([
  ['an object', { error: inner }],
  ['a list in an object', { results: [{ reason: inner }] }],
  ['a list', [inner]],
  ['a Map', new Map([['first', inner]])],
  ['a message', new Error(`Wrapped: ${inner.stack}`)],
  ['JSON in a message', new Error(JSON.stringify({ stack: inner.stack }))],
  ['a string', inner.stack],
  ['a field of a plain object', { stack: inner.stack }],
  ['a reply', withReply({ error: { message: inner.stack.split('\n', 3).join('\n') } })],
])('no stack is kept of an Error inside %s', (_, thrown) => {
  expect(errorText(thrown)).toContain('The point');
  expect(errorText(thrown)).not.toMatch(/replies\.test|node_modules|node:|\sat /);
});
