import { execFileSync } from 'node:child_process';
import { requireProgram } from '../../scripts/servers/programs.mjs';

/** Compresses with the `zstd` program, which reads a pipe and so states no size unless it is told to. */
export const zstd = (input, ...flags) =>
  execFileSync(requireProgram('zstd'), ['-cq', ...flags], { input, maxBuffer: 1 << 26 });

/** With blocks this small, a stream that is cut can be read nearly up to the cut. */
export const zstdInSmallBlocks = (input) => zstd(input, '--zstd=wlog=10');
