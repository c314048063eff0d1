import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { afterTest } from './cleanup.ts';
import { eventually } from './waiting.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Starts Node with these arguments. It is killed when the test ends. */
export function startNode(args, env = {}) {
  const child = spawn(process.execPath, args, {
    cwd: ROOT,
    env: { ...process.env, DATABASE_URL: '', PORT: '', ...env },
  });
  afterTest(() => child.kill('SIGKILL'));
  const run = {
    child,
    stdout: '',
    stderr: '',
    exited: once(child, 'close').then(([code, signal]) => code ?? signal),
    /** Waits for this in its output, and gives the match. */
    printed: (pattern) =>
      eventually(() => {
        const match = run.stdout.match(pattern);
        if (!match) throw new Error(`No ${pattern} in:\n${run.stdout}\n${run.stderr}`);
        return match;
      }, 60_000),
  };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].on('data', (data) => {
      run[stream] += data;
    });
  }
  return run;
}

/** Runs a few lines in a process of their own, with `queue` open on this database. */
export function startScript(url, lines, { nodeOptions = [], before = '' } = {}) {
  const script = `${before}
    const { createWorkQueue, createWorkQueueHandler } = await import('workqueue');
    const queue = createWorkQueue({ database: process.env.DATABASE_URL, types: { task: { backoffMs: () => 0 } } });
    ${lines}`;
  return startNode([...nodeOptions, '--input-type=module', '--eval', script], { DATABASE_URL: url });
}

export function startCommand(args, env) {
  return startNode(['dist/bundle/cli.js', ...args], env);
}

/** Starts `demo` or `serve` on a free port. */
export async function startSite(args, env) {
  const run = startCommand([...args, '--port', '0'], env);
  const [origin] = await run.printed(/http:\/\/127\.0\.0\.1:\d+/);
  const request = async (query, variables) => {
    const body = JSON.stringify({ query, variables });
    const response = await fetch(`${origin}/graphql`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
    return JSON.parse(await response.text());
  };
  return Object.assign(run, { origin, request });
}
