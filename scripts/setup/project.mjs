// What every set-up script shares. It must load on an old Node too, in order to say that it is too old.
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** Standard output belongs to the command that the user asked for. */
export function say(message) {
  process.stderr.write(`treadlight: ${message}\n`);
}

export function fail(message) {
  say(message);
  process.exit(1);
}

/** Locks, stamps and compiler output live outside node_modules, which `npm ci` empties. */
export function statePath(name) {
  mkdirSync(join(root, '.build'), { recursive: true });
  return join(root, '.build', name);
}

export function readIfPresent(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (error.code === 'ENOENT') return undefined;
    throw error;
  }
}

const oldest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).engines.node.replace('>=', '');
if (process.versions.node.localeCompare(oldest, 'en', { numeric: true }) < 0) {
  fail(`Node ${oldest} or later is needed, and this is ${process.versions.node}. Get one from https://nodejs.org/.`);
}
