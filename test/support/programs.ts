import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { delimiter, join } from 'node:path';

function debianDirectories() {
  const root = '/usr/lib/postgresql';
  const versions = existsSync(root) ? readdirSync(root).sort((a, b) => b - a) : [];
  return versions.map((version) => join(root, version, 'bin'));
}

/** The path of the first of these programs that is installed, or undefined. */
export function findProgram(...names) {
  const directories = [...process.env.PATH.split(delimiter), '/usr/sbin', ...debianDirectories()];
  return names.flatMap((name) => directories.map((directory) => join(directory, name))).find(existsSync);
}

/** Spawn options for servers that refuse to run as root. */
export function unprivileged() {
  if (process.getuid?.() !== 0) return {};
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody']));
  return { uid: id('-u'), gid: id('-g') };
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}
