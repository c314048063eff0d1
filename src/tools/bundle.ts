import { rmSync } from 'node:fs';
import { build, type Plugin } from 'esbuild';

// The last step of the build. It joins the compiled files into the few that are published, which load much faster.

/** These hand Drizzle objects to a host or are one, so they must use the host's copy. */
const USES_HOSTS_DRIZZLE = /[\\/](?:demo[\\/].*|drizzle-transaction\.js)$/;

/**
 * Every package stays a dependency but Drizzle's SQL builder, of which the used parts are copied in. It is more than a
 * hundred modules, and loading them would take several times as long as everything else together.
 */
const packages: Plugin = {
  name: 'packages',
  setup(bundler) {
    bundler.onResolve({ filter: /^[@\w]/ }, ({ path, importer, kind }) => {
      const isCopied = path.startsWith('drizzle-orm') && !USES_HOSTS_DRIZZLE.test(importer);
      return kind === 'entry-point' || isCopied ? undefined : { external: true };
    });
  },
};

const outdir = 'dist/bundle';
rmSync(outdir, { recursive: true, force: true });
await build({
  entryPoints: { index: 'dist/index.js', queue: 'dist/queue.js', cli: 'dist/cli/main.js' },
  outdir,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  plugins: [packages],
  logLevel: 'warning',
});
