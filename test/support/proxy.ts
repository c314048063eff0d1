import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { afterTest } from './cleanup.ts';

/** A TCP proxy in front of the test database, which can cut connections, refuse them, go silent or lose a reply. */
export async function startProxy(url, { wakeMs = 0 } = {}) {
  let target = new URL(url);
  const links = new Set();
  let mode = 'up';
  let loss;

  /** A silent link passes on nothing, not even that one of its ends has closed. */
  const isSilent = (link) => mode === 'silent' || link.isSilent;

  function passReply(link, data) {
    if (!loss || !data.includes(loss.inReply)) return link.client.write(data);
    const { after, done } = loss;
    loss = undefined;
    link.isSilent = true;
    if (after === 'cut') link.client.destroy();
    done();
  }

  const server = createServer({ allowHalfOpen: true }, (client) => {
    if (mode === 'down') return client.destroy();
    const upstream = connect(Number(target.port || 5432), target.hostname);
    const link = { client, upstream };
    links.add(link);
    if (wakeMs > 0) {
      upstream.cork();
      setTimeout(() => upstream.uncork(), wakeMs);
    }
    const end = () => {
      if (isSilent(link)) return;
      links.delete(link);
      client.end();
      upstream.end();
    };
    for (const socket of [client, upstream]) socket.setNoDelay().on('error', end).on('end', end);
    client.on('data', (data) => isSilent(link) || upstream.write(data));
    upstream.on('data', (data) => isSilent(link) || passReply(link, data));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  function switchTo(next) {
    mode = next;
    if (next === 'silent') return;
    for (const { client, upstream } of links) for (const socket of [client, upstream]) socket.destroy();
    links.clear();
  }
  function close() {
    switchTo('down');
    server.close();
  }
  afterTest(close);
  return {
    url: Object.assign(new URL(url), { host: `127.0.0.1:${server.address().port}` }).href,
    close,
    cut: () => switchTo('up'),
    goDown: () => switchTo('down'),
    goSilent: () => switchTo('silent'),
    comeBack: () => switchTo('up'),
    /** New connections still work. */
    silenceOpenConnections() {
      for (const link of links) link.isSilent = true;
    },
    /** Resolves once it has lost the next reply that has this text. Its connection is then 'cut' or 'silent'. */
    loseReply: (inReply, after) =>
      new Promise((done) => {
        loss = { inReply, after, done };
      }),
    /** Where new connections go. Open ones stay where they are. */
    redirect(nextUrl) {
      target = new URL(nextUrl);
    },
  };
}
