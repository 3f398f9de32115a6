import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import type { WorkerState } from '../worker/worker-state.ts';
import { visit } from './visit.ts';

/** A URL that was being tried during this many crashes is tried alone. */
const CRASHES_TO_ISOLATE = 2;

async function untilCommitted(worker: WorkerState): Promise<void> {
  const wanted = worker.commitBuffer.taken + 1;
  worker.commitBuffer.commitNow();
  while (worker.commitBuffer.committed < wanted && !worker.stopping) await worker.afterCommit.wait();
}

/** The strike is committed first and taken back by the result, so it stays only if the worker dies. */
async function visitTracked(worker: WorkerState, host: LeasedHost, task: Task): Promise<boolean> {
  const mark = (strikes: number): void =>
    void worker.commitBuffer.entries.marks.push({ host: task.host, key: task.key, strikes, done: 0 });
  const isSuspect = task.strikes >= CRASHES_TO_ISOLATE;
  let isFinished = false;
  if (isSuspect) await worker.isolationLock.take();
  try {
    mark(task.strikes + 1);
    await untilCommitted(worker);
    isFinished = await visit(worker, host, task);
    return isFinished;
  } finally {
    if (!isFinished) mark(task.strikes);
    if (isSuspect || !isFinished) await untilCommitted(worker);
    if (isSuspect) worker.isolationLock.give();
  }
}

/** On a host whose workers keep dying, this finds the URL that kills them. */
export async function visitInIsolation(worker: WorkerState, host: LeasedHost, task: Task): Promise<void> {
  let isFinished = false;
  host.queue.take(task);
  try {
    isFinished = await (host.trackedVisitsLeft > 0 || task.strikes > 0 ? visitTracked : visit)(worker, host, task);
  } finally {
    if (!isFinished) host.queue.putBack(task);
  }
}
