import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterTest } from './cleanup.ts';
import { ROOT } from './processes.ts';

/** A throwaway project with these files, which can import this checkout's packages and `workqueue` itself. */
export function scratchProject(files) {
  const directory = mkdtempSync(join(tmpdir(), 'workqueue-host-'));
  afterTest(() => rmSync(directory, { recursive: true }));
  for (const [path, text] of Object.entries({ 'package.json': '{"type":"module"}', ...files })) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), text);
  }
  const modules = join(directory, 'node_modules');
  mkdirSync(modules);
  for (const name of readdirSync(join(ROOT, 'node_modules')))
    symlinkSync(join(ROOT, 'node_modules', name), join(modules, name), 'junction');
  symlinkSync(ROOT, join(modules, 'workqueue'), 'junction');
  return directory;
}
