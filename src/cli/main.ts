#!/usr/bin/env node
import { reportFailure } from './failure.ts';
import { flushOutput } from './output.ts';
import { runProgram } from './program.ts';

process.on('uncaughtException', (error) => {
  reportFailure(error);
  process.exit();
});

await runProgram(process.argv.slice(2)).catch(reportFailure);
await flushOutput();
// Standard input, or a handle that a hook left open, must not keep a finished command alive.
process.exit();
