#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { errorText } from '../errors/error-text.js';
import { type Command, HELP, parseCommand, UsageError } from './arguments.js';

/** Each command is imported when it is asked for, so that `--help` answers at once. */
async function run(command: Command): Promise<void> {
  switch (command.name) {
    case 'help':
      return console.log(HELP);
    case 'version':
      return console.log(JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')).version);
    case 'migrate':
      return (await import('./migrate.js')).migrate(command.databaseUrl);
    case 'recount':
      return (await import('./recount.js')).recount(command.databaseUrl);
    case 'serve':
      return (await import('./serve.js')).serve(command);
    case 'demo':
      return (await import('./demo.js')).demo(command);
  }
}

try {
  await run(parseCommand(process.argv.slice(2), process.env));
} catch (error) {
  const isUsage = error instanceof UsageError;
  const message = isUsage ? `${error.message} See "workqueue --help".` : errorText(error);
  console.error(`workqueue: ${message.replace(/\s*\n\s*/g, ' ')}`);
  process.exit(isUsage ? 2 : 1);
}
