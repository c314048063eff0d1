import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ROOT } from './processes.ts';

/** The commit of version 0.1.0. */
const COMMIT = '1d4d34c';

/** Builds the last release from the git history, on this checkout's packages, and gives the address to import. */
export function buildRelease() {
  const directory = join(tmpdir(), `workqueue-${COMMIT}`);
  const entry = join(directory, 'dist/index.js');
  if (!existsSync(entry)) {
    mkdirSync(directory, { recursive: true });
    const archive = execFileSync('git', ['archive', COMMIT], { cwd: ROOT, maxBuffer: 1e8 });
    execFileSync('tar', ['-x'], { cwd: directory, input: archive });
    symlinkSync(join(ROOT, 'node_modules'), join(directory, 'node_modules'));
    execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '--noCheck'], {
      cwd: directory,
      stdio: 'inherit',
    });
  }
  return pathToFileURL(entry).href;
}
