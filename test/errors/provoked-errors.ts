import { randomBytes, randomInt, randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { get } from 'node:http';
import { connect } from 'node:net';
import { gunzipSync } from 'node:zlib';
import { sql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/postgres-js';
import { listen } from '../support/listen.ts';
import { freePort } from '../support/programs.ts';
import { sleep } from '../support/waiting.ts';

const word = () => `x${randomBytes(8).toString('hex')}`;
const event = (emitter, name) => new Promise((_, reject) => emitter.on(name, reject));

/** Real faults by cause. Each call varies what real calls vary: ports, ids, sizes, times and values. */
export async function faults(client) {
  const origin = await listen((request, response) => {
    const [, kind, detail] = request.url.split('/');
    if (kind === 'reset') request.socket.destroy();
    else if (kind === 'html') response.end(`<html><title>${word()}</title></html>`);
    else if (kind === 'loop') response.writeHead(302, { location: request.url }).end();
    else if (kind === 'status')
      response
        .writeHead(Number(detail))
        .end(JSON.stringify({ requestId: randomUUID(), at: new Date(randomInt(2e9) * 1000) }));
  });
  await client`CREATE TABLE things (id uuid PRIMARY KEY, size int CHECK (size > 0), name varchar(3) NOT NULL DEFAULT '')`;
  const db = drizzle(client);
  const status = (code) => async () => {
    const response = await fetch(`${origin}/status/${code}/${randomUUID()}?page=${randomInt(99)}&q=${word()}`);
    throw new Error(
      `GET ${response.url} failed with ${response.status} ${response.statusText}: ${await response.text()}`,
    );
  };

  return {
    /** The signature rules were written with these kinds in view. */
    developed: {
      'fetch refused': async () => fetch(`http://127.0.0.1:${await freePort()}/${word()}`),
      'fetch reset': () => fetch(`${origin}/reset/${word()}`),
      'fetch timeout': () => fetch(`${origin}/hang`, { signal: AbortSignal.timeout(randomInt(5, 30)) }),
      'status 429': status(429),
      'status 500': status(500),
      'status 503': status(503),
      'socket refused': async () => event(connect(await freePort(), '127.0.0.1'), 'error'),
      'html for JSON': async () => (await fetch(`${origin}/html`)).json(),
      'JSON cut short': () => JSON.parse(`{"${'k'.repeat(randomInt(1, 50))}": 1`),
      abort: () => sleep(1000, null, { signal: AbortSignal.abort() }),
      'postgres bad uuid': () => client`SELECT ${word()}::text::uuid`,
      'postgres missing table': () => client`SELECT ${word()}::text FROM nowhere`,
      'Drizzle duplicate': (id = randomUUID()) => db.execute(sql`INSERT INTO things (id) VALUES (${id}), (${id})`),
      'Drizzle check': () => db.execute(sql`INSERT INTO things (id, size) VALUES (${randomUUID()}, ${-randomInt(99)})`),
    },
    /** Kinds that no rule was written for. */
    keptAside: {
      'redirect loop': () => fetch(`${origin}/loop/${word()}`),
      'status 404': status(404),
      'status 502': status(502),
      'http hang-up': () => event(get(`${origin}/reset/${word()}`), 'error'),
      'missing file': () => readFile(`/srv/exports/${randomUUID()}/part-${randomInt(9999)}.csv`),
      'bad gzip': () => gunzipSync(Buffer.from(word())),
      'buffer range': () => Buffer.alloc(randomInt(8, 99)).readInt32BE(randomInt(100, 9999)),
      'bad BigInt': () => BigInt(`${randomInt(999)}.${randomInt(1, 9)}`),
      'undefined property': () => ({})[word()].items,
      'postgres division': () => client`SELECT ${randomInt(99)}::int / 0`,
      'postgres range': () => client`SELECT ${String(randomInt(3e9, 9e9))}::text::int`,
      'Drizzle too long': () => db.execute(sql`INSERT INTO things (id, name) VALUES (${randomUUID()}, ${word()})`),
      'Drizzle bad date': () => db.execute(sql`SELECT ${`2026-13-${randomInt(10, 28)}`}::text::date`),
    },
  };
}
