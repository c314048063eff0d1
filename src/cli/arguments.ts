import { parseArgs } from 'node:util';

export const HELP: string = `Usage: workqueue <command> [options]

Commands:
  demo      Run an example platform with real workers, the page and GraphiQL
  migrate   Create or upgrade the queue's tables
  recount   Count the jobs again, and mend the counts that are wrong
  serve     Show one workspace of an existing database, read-only

Options:
  --database-url URL   For migrate, recount and serve, DATABASE_URL unless given.
                       The demo writes sample data, so it runs on an embedded database unless given.
  --workspace ID       serve: the workspace to show (required)
  --incidents TABLE    serve: a table or view with id, workspace_id, title and perhaps url
  --port PORT          demo, serve: the port on 127.0.0.1. PORT or 4000 unless given.
  -h, --help           Show this help
  -v, --version        Show the version

Exit codes: 0 on success, 1 on failure, 2 for a wrong command line.`;

export class UsageError extends Error {}

export type DemoCommand = { name: 'demo'; databaseUrl: string | undefined; port: number };
export type ServeCommand = {
  name: 'serve';
  databaseUrl: string;
  port: number;
  workspaceId: string;
  incidents: string | undefined;
};
export type Command =
  | { name: 'help' }
  | { name: 'version' }
  | { name: 'migrate' | 'recount'; databaseUrl: string }
  | DemoCommand
  | ServeCommand;

type Given = Partial<
  Record<'database-url' | 'workspace' | 'incidents' | 'port', string> & Record<'help' | 'version', boolean>
>;

const TAKES = new Map([
  ['demo', ['database-url', 'port']],
  ['migrate', ['database-url']],
  ['recount', ['database-url']],
  ['serve', ['database-url', 'port', 'workspace', 'incidents']],
]);

function split(args: string[]): { values: Given; positionals: string[] } {
  const text = { type: 'string' } as const;
  const flags = { help: { type: 'boolean', short: 'h' }, version: { type: 'boolean', short: 'v' } } as const;
  try {
    return parseArgs({
      args,
      allowPositionals: true,
      options: { 'database-url': text, workspace: text, incidents: text, port: text, ...flags },
    });
  } catch (error) {
    throw new UsageError(`${(error as Error).message.split(/\.(?:\s|$)/)[0]}.`);
  }
}

function toUrl(given: string | undefined): string {
  const url = given?.trim();
  if (!url) throw new UsageError('A database is needed: pass --database-url or set DATABASE_URL.');
  if (!/^postgres(?:ql)?:\/\//i.test(url)) throw new UsageError('The database URL must start with postgres://.');
  return url;
}

function toPort(given: string | undefined): number {
  const port = given?.trim() || '4000';
  if (!/^\d+$/.test(port) || Number(port) > 65_535)
    throw new UsageError(`The port must be a number from 0 to 65535, got "${port}".`);
  return Number(port);
}

export function parseCommand(args: string[], env: NodeJS.ProcessEnv): Command {
  const { values, positionals } = split(args);
  const name = positionals[0]?.toLowerCase();
  if (values.help || name === 'help') return { name: 'help' };
  if (values.version) return { name: 'version' };
  if (name === undefined) throw new UsageError('A command is needed: demo, migrate, recount or serve.');
  const takes = TAKES.get(name);
  if (!takes)
    throw new UsageError(`Unknown command "${name.slice(0, 20)}". The commands are demo, migrate, recount and serve.`);
  if (positionals.length > 1) throw new UsageError(`${name} takes only options, such as --database-url.`);
  const stray = Object.keys(values).find((option) => !takes.includes(option));
  if (stray) throw new UsageError(`${name} does not take --${stray}.`);

  const url = values['database-url'];
  if (name === 'migrate' || name === 'recount') return { name, databaseUrl: toUrl(url ?? env.DATABASE_URL) };
  const port = toPort(values.port ?? env.PORT);
  if (name === 'demo') return { name, port, databaseUrl: url === undefined ? undefined : toUrl(url) };
  const workspaceId = values.workspace?.trim();
  if (!workspaceId) throw new UsageError('serve needs --workspace ID.');
  return {
    name: 'serve',
    port,
    workspaceId,
    databaseUrl: toUrl(url ?? env.DATABASE_URL),
    incidents: values.incidents?.trim(),
  };
}
