import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { afterTest } from './cleanup.ts';

/** A TCP proxy in front of the test database, which can cut connections, refuse them or go silent. */
export async function startProxy(url) {
  const target = new URL(url);
  const sockets = new Set();
  let mode = 'up';
  const server = createServer((client) => {
    if (mode === 'down') return client.destroy();
    const upstream = connect(Number(target.port || 5432), target.hostname);
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from.setNoDelay());
      from.on('data', (data) => mode === 'up' && to.write(data));
      from.on('error', () => {}).on('close', () => sockets.delete(from) && to.destroy());
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  function switchTo(next) {
    mode = next;
    if (next !== 'silent') for (const socket of sockets) socket.destroy();
  }
  afterTest(() => {
    switchTo('down');
    server.close();
  });
  return {
    url: Object.assign(new URL(url), { host: `127.0.0.1:${server.address().port}` }).href,
    cut: () => switchTo('up'),
    goDown: () => switchTo('down'),
    goSilent: () => switchTo('silent'),
    comeBack: () => switchTo('up'),
  };
}
