#!/usr/bin/env node
import { reportFailure } from '../feature-support/commands/failure.ts';
import { flushOutput } from '../feature-support/commands/output.ts';

// A failed write is reported through its callback.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
process.on('uncaughtException', (error) => {
  reportFailure(error);
  process.exit();
});

// Loading can fail too, when file descriptors are short.
await import('./program.ts').then(({ runProgram }) => runProgram(process.argv.slice(2))).catch(reportFailure);
await flushOutput();
// Standard input, or a handle that a hook left open, must not keep a finished command alive.
process.exit();
