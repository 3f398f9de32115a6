import { setFlagsFromString } from 'node:v8';

const FLAGS = [
  // A worker's heap is small and its buffers are many, so by default V8 would collect the whole heap about twice a second.
  '--heap-growing-percent=100',
  // A visit is many small functions that each run once a page. Compiling each into its callers costs more than it saves.
  '--max-inlined-bytecode-size=100',
  '--max-inlined-bytecode-size-cumulative=300',
  '--no-turbo-loop-peeling',
];

/** For a worker's process, if it is ours alone. */
export function tuneV8(): void {
  for (const flag of FLAGS) setFlagsFromString(flag);
}
