import { Command } from 'commander';
import { FEATURES } from '../app/crawl.ts';
import { invalidUsage, type TreadlightError } from '../core/errors.ts';
import { nearestName } from '../core/nearest-name.ts';
import { VERSION } from '../core/version.ts';
import { usageError } from '../feature-support/commands/failure.ts';
import { shellLine } from '../feature-support/commands/next-steps.ts';
import { setLoaders } from '../feature-support/commands/open.ts';
import { COMMANDS } from './commands.ts';
import { refuseLostFlags } from './lost-flags.ts';

function unknownCommand(word: string): TreadlightError {
  const nearest = nearestName(word, Object.keys(COMMANDS));
  const guess = /[.:]/.test(word)
    ? `To crawl a site, put "crawl" before its URL.`
    : nearest && `Did you mean "${nearest}"?`;
  const remedy = guess || `"${shellLine(['--help'])}" lists the commands.`;
  return invalidUsage(`There is no command ${JSON.stringify(word)}. ${remedy}`);
}

/** Makes Commander throw, so that wrong usage is reported like any other error. */
function throwOnExit(command: Command, path: string[]): void {
  command.exitOverride((error) => {
    throw error.exitCode === 0 ? error : usageError(error, shellLine([...path, '--help']));
  });
  command.configureOutput({ writeErr() {} });
  for (const each of command.commands) throwOnExit(each, [...path, each.name()]);
}

export async function runProgram(args: string[]): Promise<void> {
  setLoaders({ library: () => import('../index.ts'), server: () => import('../server/server.ts') });
  const program = new Command('treadlight')
    .description('A polite, crash-proof web crawler.')
    .version(VERSION)
    .enablePositionalOptions()
    .addHelpText('after', `\nStart with:\n  ${shellLine(['demo'])}\n  ${shellLine(['crawl', 'https://example.com/'])}`);
  const word = (args[0] === 'help' ? args[1] : args[0]) ?? '--help';
  const named = Object.hasOwn(COMMANDS, word) ? COMMANDS[word] : undefined;
  if (!named && !word.startsWith('-')) throw unknownCommand(word);
  const modules = await Promise.all((named ? [named] : Object.values(COMMANDS)).map((load) => load()));
  for (const { register } of modules) register(program, FEATURES);
  refuseLostFlags(program, args);
  throwOnExit(program, []);
  await program.parseAsync(args.length > 0 ? args : ['--help'], { from: 'user' });
}
