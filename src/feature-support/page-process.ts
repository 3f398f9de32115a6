import { BoundedProcess, LimitError } from '../core/child-process/bounded-process.ts';

/** Node runs only the built file, and this path finds it from `src/` and from `dist/`. */
const ENTRY = new URL('../../dist/feature-support/page-entry.js', import.meta.url);
const MAX_MEMORY_MB = 1000;
const TIME_LIMIT_MS = 60_000;

/** One for the whole program, so that such work takes one core at most. */
const pageProcess = new BoundedProcess<{ task: string; input: unknown }, unknown>(ENTRY, MAX_MEMORY_MB);

/**
 * Keeps slow work on a page away from the thread that crawls and serves. Throws `LimitError`.
 * `task` is a module under `dist/features/`, such as `history/diff-task`, whose export `run` has the type `Run`.
 */
export async function inPageProcess<Run extends (input: never) => unknown>(
  task: string,
  input: Parameters<Run>[0],
  signal: AbortSignal,
): Promise<Awaited<ReturnType<Run>>> {
  try {
    const output = await pageProcess.run({ task, input }, { timeLimitMs: TIME_LIMIT_MS, signal });
    return output as Awaited<ReturnType<Run>>;
  } catch (error) {
    if (error instanceof LimitError) error.message = `Reading the page ${error.message}. Use its source instead.`;
    throw error;
  }
}
