import type { Task } from '../../../engine/host/host-queue.ts';
import type { LeasedHost } from '../../../engine/host/leased-host.ts';
import type { WorkerState } from '../../../engine/worker/worker-state.ts';
import { isAssetKind } from './kinds.ts';

/** The batch that commits each host's latest page, and so queues the pages that it links to. */
const lastPageBatch = new WeakMap<LeasedHost, number>();

export function notePage({ commitBuffer }: WorkerState, host: LeasedHost): void {
  lastPageBatch.set(host, commitBuffer.taken + 1);
}

/**
 * While a page's links are uncommitted, the queue in memory may lack pages that go first. Media and probes,
 * this task included, are then left in the store, and the next commit reads the queue again. True if so.
 */
export function yieldToPages(worker: WorkerState, host: LeasedHost, task: Task): boolean {
  if (!isAssetKind(task.kind) || worker.stopping) return false;
  if (worker.commitBuffer.committed >= (lastPageBatch.get(host) ?? 0)) return false;
  host.queue.committed(task.key);
  host.queue.drop(({ kind }) => isAssetKind(kind));
  host.refill = 'now';
  return true;
}
