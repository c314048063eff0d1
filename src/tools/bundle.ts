import { copyFileSync, rmSync } from 'node:fs';
import { build, type Plugin } from 'esbuild';

// The last step of the build. It joins the compiled files into the few that are published, which load much faster.

/** These hand Drizzle objects to a host or are one, so they must use the host's copy. */
const USES_HOSTS_DRIZZLE = /[\\/](?:demo[\\/].*|drizzle-transaction\.js)$/;

/** Every other package stays a dependency. */
function isCopiedIn(path: string, importer: string): boolean {
  // Drizzle's SQL builder is more than a hundred modules, which would take several times as long to load as all the rest.
  if (path.startsWith('drizzle-orm')) return !USES_HOSTS_DRIZZLE.test(importer);
  // It loads nothing of Yoga, but names version 5 as a peer, so npm could not install it beside version 6.
  return path === '@graphql-yoga/render-graphiql';
}

const packages: Plugin = {
  name: 'packages',
  setup(bundler) {
    bundler.onResolve({ filter: /^[@\w]/ }, ({ path, importer, kind }) =>
      kind === 'entry-point' || isCopiedIn(path, importer) ? undefined : { external: true },
    );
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
copyFileSync('node_modules/@graphql-yoga/render-graphiql/LICENSE', `${outdir}/graphiql.LICENSE`);
