import { transformSync } from 'esbuild';

/** Jest's transform for the tests. Their types are removed and not checked. */
export default {
  process: (source, sourcefile) =>
    transformSync(source, { loader: 'ts', format: 'esm', sourcemap: 'inline', sourcefile }),
};
