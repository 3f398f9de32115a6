import { maskPasswords } from '../../core/settings/secrets.ts';
import type { StoreFlags } from './options.ts';

const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export const isNpmStart = (): boolean =>
  process.env.npm_lifecycle_event === 'start' && process.env.npm_package_name === 'treadlight';

function launcher(): string {
  if (isNpmStart()) return 'npm start --';
  return process.env.npm_lifecycle_event === 'npx' ? 'npx treadlight' : 'treadlight';
}

/** A command to paste into a shell, started the way that this one was, and for the same store. */
export function shellLine(words: readonly string[], { store, schema, config }: StoreFlags = {}): string {
  const flags = Object.entries({ store, schema, config }).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}`, maskPasswords(value)],
  );
  return [launcher(), ...[...words, ...flags].map(quoted)].join(' ');
}
