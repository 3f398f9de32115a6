import { BoundedProcess, LimitError } from '../../core/child-process/bounded-process.ts';
import type { PAGE_TASKS } from './page-tasks.ts';

type Tasks = typeof PAGE_TASKS;

/** Node runs only the built file, and this path finds it from `src/` and from `dist/`. */
const ENTRY = new URL('../../../dist/features/inspect/page-entry.js', import.meta.url);
const MAX_MEMORY_MB = 1000;
const TIME_LIMIT_MS = 60_000;

/** One for the whole program, so that such work takes one core at most. */
const pageProcess = new BoundedProcess<{ task: keyof Tasks; input: unknown }, unknown>(ENTRY, MAX_MEMORY_MB);

/** Keeps slow work on a page away from the thread that crawls and serves. Throws `LimitError`. */
export async function inPageProcess<Task extends keyof Tasks>(
  task: Task,
  input: Parameters<Tasks[Task]>[0],
  signal: AbortSignal,
): Promise<ReturnType<Tasks[Task]>> {
  try {
    return (await pageProcess.run({ task, input }, { timeLimitMs: TIME_LIMIT_MS, signal })) as ReturnType<Tasks[Task]>;
  } catch (error) {
    if (error instanceof LimitError) error.message = `Reading the page ${error.message}. Use its source instead.`;
    throw error;
  }
}
