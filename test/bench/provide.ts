import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findProgram } from '../support/programs.ts';

/** Installs a package from conda-forge into a folder of its own, and gives the path of its program. */
function fromCondaForge(program, name) {
  const prefix = join(tmpdir(), `workqueue-bench-${program}`);
  const path = join(prefix, 'bin', program);
  if (existsSync(path)) return path;
  if (!findProgram('micromamba'))
    throw new Error(`The benchmarks need ${name}. Install it, or micromamba to fetch it.`);
  execFileSync('micromamba', ['create', '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge', name], {
    stdio: 'inherit',
  });
  return path;
}

export function provide(program, name = program) {
  return findProgram(program) ?? fromCondaForge(program, name);
}
