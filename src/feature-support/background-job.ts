import type { WorkerObserver } from '../engine/worker/deps.ts';
import type { WorkOptions } from '../features/crawl/types.ts';
import type { CrawlContext } from './context.ts';

/** One run of one worker process. */
export interface WorkerRun {
  options: WorkOptions;
  /** Aborts when the run must stop, which it then does within a few seconds. */
  signal: AbortSignal;
  /** Aborts when this worker fetches no more. A job then does what is left for it, and ends. */
  fetchingEnded: AbortSignal;
}

/** Something that runs beside the engine, in every worker process. A failure of it stops the run. */
export interface BackgroundJob {
  /** It is called again if it fails because the store is away. */
  run?(): Promise<void>;
  observer?: WorkerObserver;
  /** Called while the cycle has nothing left to fetch. Resolves to whether it has made more work. */
  onIdle?(): Promise<boolean>;
}

/** Resolves to null when this run has no use for the job. It should import nothing heavy until then. */
export type StartBackgroundJob = (context: CrawlContext, run: WorkerRun) => Promise<BackgroundJob | null>;
