// The command runs in this very process, so standard input, signals and the exit code need no passing on.
import { pathToFileURL } from 'node:url';
import { COMMAND, ensureBuilt, isBuildStale } from './setup/compile.mjs';
import { ensureInstalled } from './setup/install.mjs';
import { mendSignals } from './setup/signals.mjs';

ensureInstalled({ dev: isBuildStale() });
ensureBuilt();

if (process.env.npm_lifecycle_event === 'start') {
  // npm moves to the package's root; paths on the command line are relative to where it was typed.
  process.chdir(process.env.INIT_CWD ?? '.');
  mendSignals();
}
process.argv[1] = COMMAND;
import(pathToFileURL(COMMAND).href);
