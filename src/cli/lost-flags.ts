import type { Command } from 'commander';
import { invalidUsage } from '../core/errors.ts';
import { isNpmStart } from '../feature-support/commands/next-steps.ts';

/** npm has settings of these names, which are often in a user's .npmrc. Its own scopes start with `@`. */
const isNpmsOwn = (name: string, value: string): boolean =>
  ['proxy', 'user-agent', 'include', 'timeout'].includes(name) || (name === 'scope' && value.startsWith('@'));

function flagsOf(command: Command): string[] {
  return [...command.options.flatMap(({ long }) => long ?? []), ...command.commands.flatMap(flagsOf)];
}

/** npm passes on `--no-x` as an empty `x`, as it does a setting that is off in .npmrc. */
function wentToNpm(flag: string): boolean {
  const name = flag.replace(/^--(no-)?/, '');
  const value = process.env[`npm_config_${name.replaceAll('-', '_')}`];
  return value !== undefined && ['', 'false'].includes(value) === flag.startsWith('--no-') && !isNpmsOwn(name, value);
}

/** Without the `--` of `npm start --`, which PowerShell drops, npm keeps every flag, and leaves a trace in the environment. */
export function refuseLostFlags(program: Command, args: readonly string[]): void {
  if (!isNpmStart() || args.some((word) => word.startsWith('--'))) return;
  const lost = [...new Set(flagsOf(program))].filter(wentToNpm);
  if (lost.length === 0) return;
  throw invalidUsage(
    `npm kept ${lost.join(', ')} for itself, so nothing was done. Put -- after "npm start"; in PowerShell, which drops it, write "npm.cmd start --".`,
  );
}
