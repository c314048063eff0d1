import { once } from 'node:events';
import { get } from 'node:http';
import { inspect } from 'node:util';
import { errorText } from '../../dist/errors/error-text.js';
import { listen } from '../support/listen.ts';
import { randomValues, shows } from './credentials.ts';

const safe = (message) => errorText(new Error(message));

/** Short and weak, so that only what stands around it can give it away. */
const WEAK = 'hunter2x';

test.each([
  `Authorization: Api-Key ${WEAK}`,
  `Authorization: SSWS ${WEAK}`,
  `authorization: Zoho-oauthtoken 1000.${WEAK}`,
  `Proxy-Authorization: Negotiate ${WEAK}==`,
  `Authorization: Token token="${WEAK}"`,
  `Authorization: Token token=${WEAK}`,
  `Authorization: Digest username="app", realm="a b", nonce="1", response="${WEAK}"`,
  `Authorization: OAuth oauth_nonce="1",oauth_verifier="${WEAK}"`,
  `Authorization: AWS4-HMAC-SHA256 Credential=${WEAK}/20260101/eu-west-1/s3, SignedHeaders=host;x-amz-date, Signature=${WEAK}`,
  `Authorization: SharedKey account:${WEAK}`,
  `Authorization: ${WEAK}`,
  `[{"name":"Authorization","value":"Custom ${WEAK}"}]`,
  `{"set-cookie":["a=1","sid2=${WEAK}; HttpOnly"]}`,
  `{\\"set-cookie\\":[\\"a=1\\",\\"sid2=${WEAK}\\"]}`,
  `Set-Cookie: a=${WEAK}; Expires=Wed, 21 Oct 2026 07:28:00 GMT`,
  `mysqldump -u app -p${WEAK} shop`,
  `mysql -p'two ${WEAK}' -h db`,
  `mysql -uroot -p${WEAK}`,
  `docker login -u app -p ${WEAK} registry.example.com`,
  `sqlcmd -S db -U sa -P ${WEAK}`,
  `sshpass -p ${WEAK} ssh app@example.com`,
  `redis-cli -h cache -a ${WEAK} ping`,
  `7z x -p${WEAK} export.7z`,
  `curl --user=app:${WEAK} https://example.com`,
  `curl -u app:${WEAK} https://example.com`,
  `tool --client-secret ${WEAK}`,
  `tool --db-password="${WEAK}"`,
  `PGPASSWORD=${WEAK} psql`,
  `<password>${WEAK}</password>`,
  `<wsse:Password Type="PasswordText">${WEAK}</wsse:Password>`,
  `<SessionToken><![CDATA[${WEAK}]]></SessionToken>`,
  `<input name="password" value="${WEAK}">`,
  `Server=db;User Id=sa;Pwd=${WEAK};`,
  `amqp://first@example.com:${WEAK}@broker`,
  `ALTER ROLE app PASSWORD '${WEAK}'`,
  `CREATE USER app IDENTIFIED BY '${WEAK}'`,
  `Failed to refresh token: ${WEAK}`,
  `Failed to reset password: ${WEAK}`,
  `{"api_key":["${WEAK}"]}`,
  `{'password': '${WEAK}'}`,
])('a weak secret goes from %s', (message) => {
  expect(safe(message)).not.toContain(WEAK);
  expect(safe(`Call failed: ${message}\nTry again later`)).toMatch(/^Call failed: .*\[redacted\].*\nTry again later$/);
});

test.each([
  'password: swordfish',
  'Login failed with password: swordfish for the account',
  'Authorization: Basic swordfish',
  'mysql -u app -pswordfish',
  'client_secret: my_swordfish_value',
])('a secret that is a plain word goes from %s', (message) => {
  expect(safe(message)).not.toContain('swordfish');
});

test('a secret goes from every shape that Node gives headers', async () => {
  const origin = await listen((_, response) =>
    response
      .writeHead(401, {
        'set-cookie': ['theme=dark', `sid2=${WEAK}; Path=/; Expires=Wed, 21 Oct 2026 07:28:00 GMT; HttpOnly`],
        authorization: `Custom ${WEAK}`,
        'x-api-key': WEAK,
      })
      .end(),
  );
  const [message] = await once(get(origin), 'response');
  const { headers } = await fetch(origin);
  const shapes = [
    message.headers,
    message.headersDistinct,
    message.rawHeaders,
    headers,
    [...headers],
    new Map(headers),
    Object.fromEntries(headers),
    [...headers].map(([name, value]) => ({ name, value })),
  ];
  const printers = [inspect, JSON.stringify, (value) => JSON.stringify(JSON.stringify(value))];
  const texts = shapes.flatMap((shape) => [
    errorText({ sent: shape }),
    ...printers.map((print) => safe(`Refused: ${print(shape)}`)),
  ]);

  expect(texts.filter((text) => text.includes(WEAK))).toEqual([]);
  message.resume();
});

test.each([
  ['{"routing_key":"%"}', 'hex', 32],
  ['{"integration_key":"%"}', 'hex', 40],
  ['the server rejected %', 'hex', 32],
  ['the server rejected %', 'hex', 64],
  ['the server rejected %-us12', 'hex', 32],
  ['the server rejected %', 'base36', 32],
  ['the server rejected %', 'base32', 32],
  ['the server rejected AKIA%', 'base32', 16],
  ['the server rejected %', 'base62', 24],
  ['the server rejected %', 'base62', 40],
  ['the server rejected newbrand_%', 'base62', 32],
  ['the server rejected xoxb-1234567890-1234567890-%', 'base62', 24],
  ['the server rejected %', 'base64', 40],
  ['the server rejected %==', 'base64', 86],
  ['the server rejected %', 'base64url', 43],
  ['GET https://api.example.com/bot1234567:%/sendMessage failed', 'base64url', 35],
  ['GET https://rpc.example.com/v3/% failed', 'hex', 32],
  ['GET https://api.example.com/data?appid=% failed', 'hex', 32],
])('a long random value goes, whoever issued it: %s in %s of %d', async (message, alphabet, length) => {
  const shown = (await randomValues(alphabet, length, 1000)).filter((secret) =>
    shows(safe(message.replace('%', secret)), secret),
  );
  // A random value can happen to read as words. Under 32 characters, one in a hundred may.
  expect(shown.length).toBeLessThanOrEqual(length < 32 ? 10 : 1);
});

const [[HEX_32], [HEX_40], [HEX_64]] = await Promise.all([32, 40, 64].map((length) => randomValues('hex', length, 1)));
const [BASE_62] = await randomValues('base62', 24, 1);

test.each([
  'Failed to refresh token: invalid_grant',
  'Failed to reset password: user not found',
  'Failed to reset password: rate limited',
  'Could not verify signature: TimestampError',
  'Failed to load credentials: ENOENT',
  'Error refreshing access token: ACCESS_DENIED',
  'InvalidPassword: Password does not conform to the policy',
  'invalid_token: The access token expired',
  'Missing authorization: header was empty',
  'Authorization: Bearer missing',
  "Access denied for user 'app'@'db' (using password: YES)",
  '{"password":["is too short"],"token":null}',
  '{"required":["password","email"]}',
  'Failed query: timeout after 30s',
  'Missing --token flag',
  'secret "db-credentials" not found',
  'psql -U app -p 5432 failed',
  'ssh -p2222 app@example.com failed',
  'mkdir -p /srv/exports failed',
  'gcc -pthread main.c failed',
  'docker run -u 1000:1000 -p 8080:80 failed',
  '{"Key":"reports/2026/q1-summary.csv"}',
  'Duplicate idempotency key 550e8400-e29b-41d4-a716-446655440000',
  `Overloaded (request id req_${BASE_62})`,
  `x-request-id: ${BASE_62}`,
  `{"requestId":"${HEX_32}"}`,
  `trace_id=${HEX_32}`,
  `traceparent 00-${HEX_32}-00f067aa0ba902b7-01`,
  `fatal: bad revision in ${HEX_40}`,
  `GET https://git.example.com/repos/acme/shop/commits/${HEX_40} returned 404`,
  `manifest for sha256:${HEX_64} not found`,
  'No job 01ARZ3NDEKTSV4RRFFQ69G5FAV, or 507f1f77bcf86cd799439011',
  'ProvisionedThroughputExceededException in ListObjectsV2CommandOutput',
  'XMLHttpRequestEventTarget.getUserByIdOrThrowAsync is not a function',
  'ERR_TLS_CERT_ALTNAME_INVALID, UNABLE_TO_VERIFY_LEAF_SIGNATURE and AUTHENTICATIONFAILED',
  'The model claude-3-5-sonnet-20241022 or meta-llama/Meta-Llama-3-70B-Instruct is gone',
  'Pod checkout-api-7d9f8b6c5d-x2x4z was evicted',
  "ENOENT: no such file or directory, open '/srv/app/node_modules/@acme/SharedUtilities/dist/index.js'",
  'violates constraint "incident_messages_incident_id_incidents_id_fk"',
  'arn:aws:iam::123456789012:role/service-role/AmazonSageMaker-ExecutionRole is not authorized',
])('a harmless text is unchanged: %s', (message) => {
  expect(safe(message)).toBe(message);
});
