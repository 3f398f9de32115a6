import type { CommanderError } from 'commander';
import { codeOf, invalidUsage, messageOf, TreadlightError } from '../../core/errors.ts';
import { maskPasswords } from '../../core/settings/secrets.ts';
import { log, OutputClosed, tell } from './output.ts';
import { wasInterrupted } from './signals.ts';

export const EXIT = { failure: 1, usage: 2, seedsFailed: 3, brokenLinks: 4 };

/** Commander's error as one line with a remedy. */
export function usageError({ code, message }: CommanderError, helpCommand: string): TreadlightError {
  const text = code === 'commander.help' ? 'a command is missing' : message.replace(/^error: /, '');
  const [cause = '', suggestion] = text.split(/\n(?=\(Did you mean)/);
  const remedy = suggestion?.slice(1, -1) ?? `See "${helpCommand}".`;
  const sentence = cause.charAt(0).toUpperCase() + cause.slice(1).replace(/\.$/, '');
  return invalidUsage(`${sentence}. ${remedy}`);
}

/** Any step can run out of descriptors, even loading a module. A worker process passes on only the message. */
function explained(error: unknown): string {
  const message = messageOf(error);
  if (error instanceof TreadlightError || !/^E[MN]FILE\b/.test(message)) return message;
  return `Too few file descriptors (${message}). Raise "ulimit -n", then run this again.`;
}

/** Prints one line, and sets the exit code. */
export function reportFailure(error: unknown): void {
  const isStop = wasInterrupted() && error instanceof Error && error.name === 'AbortError';
  // Commander throws after --help and --version too.
  if (isStop || error instanceof OutputClosed || codeOf(error).startsWith('commander.')) return;
  process.exitCode = codeOf(error).startsWith('invalid-') ? EXIT.usage : EXIT.failure;
  const msg = maskPasswords(explained(error)).replace(/\s*\n\s*/g, ' ');
  log({ level: 'error', code: codeOf(error) || undefined, msg }, `treadlight: ${msg}`);
  if (process.env.TREADLIGHT_DEBUG && error instanceof Error) tell(...(error.stack ?? '').split('\n'));
}
