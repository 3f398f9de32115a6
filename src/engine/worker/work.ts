import type { BlobStore } from '../../blobs/contract.ts';
import { sleep } from '../../core/clock.ts';
import { isOutage } from '../../core/retry-on-outage.ts';
import type { WorkerDeps } from './deps.ts';
import { loadRevision, Worker } from './worker.ts';
import { type SessionOptions, WorkerSession } from './worker-session.ts';

const REJOIN_WAIT_MS = 1000;

export interface WorkResult {
  ended: 'done' | 'max-pages' | 'stopped';
  fetched: number;
}

/** Works until done or stopped. A worker joins afresh for each cycle, and after it has been taken over. */
export async function work(deps: WorkerDeps, options: SessionOptions): Promise<WorkResult> {
  let fetched = 0;
  while (!options.signal.aborted) {
    let worker: Worker;
    let blobs: BlobStore;
    try {
      // The revision is read first, so that a change in between is loaded again rather than missed.
      const control = await deps.frontier.control();
      blobs = await deps.blobs();
      worker = new Worker(deps, control, await loadRevision(deps, control.revision));
    } catch (error) {
      if (!isOutage(error)) throw error;
      await sleep(deps.clock, REJOIN_WAIT_MS, options.signal);
      continue;
    }
    const end = await new WorkerSession(worker, blobs, options).run();
    fetched += worker.state.fetched;
    if (end === 'revoked') {
      for (const observer of deps.observers) observer.leaseLost?.();
      const message = 'This worker was silent for too long, and others took its hosts over. It joins again.';
      deps.notify({ level: 'warning', code: 'lease-lost', message });
    } else if (end !== 'outdated') return { ended: end, fetched };
  }
  return { ended: 'stopped', fetched };
}
