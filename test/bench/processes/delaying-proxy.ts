import { connect, createServer } from 'node:net';

// Makes a database a millisecond away, by holding each of its replies back for that long.

const { port } = JSON.parse(process.argv[2]);
const server = createServer({ noDelay: true }, (client) => {
  const upstream = connect({ port, host: '127.0.0.1', noDelay: true });
  client.pipe(upstream);
  upstream.on('data', (data) => setTimeout(() => client.write(data), 1));
  upstream.on('close', () => setTimeout(() => client.destroy(), 2));
  client.on('close', () => upstream.destroy());
  for (const socket of [client, upstream]) socket.on('error', () => {});
}).listen(0, '127.0.0.1', () => process.send(server.address().port));
