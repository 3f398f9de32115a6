import type { WorkerObserver } from '../engine/worker/deps.ts';

/** One run of one worker process. */
export interface WorkerRun {
  options: { untilDone?: boolean; continuous?: boolean };
  /** Whether the worker is there for a few URLs only, and so must start no other work. */
  isGuest: boolean;
  /** Aborts when the run must stop, which it then does within a few seconds. */
  signal: AbortSignal;
  /** Aborts when this worker fetches no more. A job then does what is left for it, and ends. */
  fetchingEnded: AbortSignal;
}

/** Something that runs beside the engine, in every worker process. A failure of it stops the run. */
export interface BackgroundJob {
  /** It is called again if it fails because the store is unavailable. */
  run?(): Promise<void>;
  observer?: WorkerObserver | WorkerObserver[];
  /** Called while the cycle has nothing left to fetch. Resolves to whether it has made more work. */
  onIdle?(): Promise<boolean>;
}
