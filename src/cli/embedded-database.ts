export interface EmbeddedDatabase {
  url: string;
  stop(): Promise<void>;
}

/** PostgreSQL in this process and in memory. It takes one connection, and fetching types would open a second. */
export async function startEmbeddedDatabase(): Promise<EmbeddedDatabase> {
  const [{ PGlite }, { PGLiteSocketServer }] = await Promise.all([
    import('@electric-sql/pglite'),
    import('@electric-sql/pglite-socket'),
  ]).catch((error) => {
    if (error.code !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new Error(
      'The demo needs the optional packages @electric-sql/pglite and @electric-sql/pglite-socket, or --database-url.',
    );
  });
  const db = await PGlite.create();
  const server = new PGLiteSocketServer({ db, host: '127.0.0.1', port: 0 });
  await server.start();
  return {
    url: `postgres://postgres@${server.getServerConn()}/postgres?max=1&fetch_types=false&max_lifetime=0`,
    stop: () => server.stop().then(() => db.close()),
  };
}
