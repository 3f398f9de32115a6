import { type Command, InvalidArgumentError, Option } from 'commander';
import { variableOf } from '../../core/settings/settings.ts';
import type { Crawl } from '../crawl.ts';
import type { RunningServer, ServerOptions } from '../server.ts';
import { loadServer } from './open.ts';
import { listOption, valueOption } from './options.ts';
import { tellNotice } from './output.ts';

export interface ServerFlags {
  port?: number;
  bind?: string;
  token?: string;
  allowHost?: string[];
}

const DEFAULT_PORT = 8080;

function portNumber(value: string): number {
  if (/^\d{1,5}$/.test(value) && Number(value) < 2 ** 16) return Number(value);
  throw new InvalidArgumentError('It takes a number from 0 to 65535');
}

export function addServerOptions(command: Command): Command {
  const options = [
    new Option('--port <N>', `The port to serve on; 0 takes a free one (default: ${DEFAULT_PORT})`).argParser(
      portNumber,
    ),
    valueOption('--bind <ADDRESS>', 'The address to listen on; any but loopback needs a token (default: 127.0.0.1)'),
    // Commander would print a value that it refuses, so the server checks this one.
    new Option('--token <SECRET>', `What clients must send; ${variableOf('token')} keeps it out of the process list`),
    listOption('--allow-host <NAME>', "Another name by which browsers reach it, such as a proxy's (repeatable)"),
  ];
  for (const option of options) command.addOption(option.helpGroup('The API and the dashboard:'));
  return command;
}

/** Checks the flags, so that wrong ones are refused before a store is touched. */
export async function serverOptionsOf(flags: ServerFlags): Promise<ServerOptions> {
  const { port = DEFAULT_PORT, bind = '127.0.0.1', allowHost } = flags;
  const token = flags.token ?? (process.env[variableOf('token')]?.trim() || undefined);
  const options = { port, bind, token, allowHost, notify: tellNotice };
  (await loadServer()).checkAccess(options);
  return options;
}

export async function whileServing(
  crawl: Crawl,
  options: ServerOptions,
  work: (server: RunningServer) => Promise<void>,
): Promise<void> {
  const server = await (await loadServer()).startServer(crawl, options);
  await work(server).finally(server.close);
}
