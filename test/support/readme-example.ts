import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { transformSync } from 'esbuild';
import { blocksOf } from './markdown.ts';
import { freePort } from './programs.ts';
import { eventually } from './waiting.ts';

/** Runs the README's example in a project, on a free port, until its job has run. Gives what it printed and then serves. */
export async function runReadmeExample(project, databaseUrl) {
  const port = await freePort();
  const { code } = transformSync(blocksOf('README.md', 'ts')[0].replace('listen(4000', `listen(${port}`), {
    loader: 'ts',
  });
  writeFileSync(join(project, 'example.js'), code);
  const child = spawn(process.execPath, ['example.js'], {
    cwd: project,
    env: { ...process.env, DATABASE_URL: databaseUrl },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  try {
    const printed = String(await once(child.stdout, 'data', { signal: AbortSignal.timeout(60_000) }));
    const query = '{ workQueue { workspaceId workers { types } } }';
    const served = await eventually(async () =>
      (await fetch(`http://127.0.0.1:${port}/graphql?query=${query}`)).text(),
    );
    return `${printed}${served}`;
  } finally {
    child.kill();
  }
}

export const README_OUTPUT =
  'Investigating inc-1 to depth 2\n{"data":{"workQueue":{"workspaceId":"acme","workers":[{"types":["investigation"]}]}}}';
