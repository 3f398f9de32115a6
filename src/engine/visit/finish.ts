import { planRevisit, sitemapIntervalMs } from '../../policy/revisit.ts';
import type { PendingResult } from '../commit/commit-buffer.ts';
import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import type { WorkerState } from '../worker/worker-state.ts';

/** An outcome, and whatever else differs from a visit that learned nothing. */
export type VisitOutcome = Pick<PendingResult, 'outcome'> & Partial<Omit<PendingResult, 'queued'>>;

function scheduleRevisit(worker: WorkerState, host: LeasedHost, result: PendingResult): void {
  const { queued, fetchedAt, outcome } = result;
  if (fetchedAt === null && queued.fetchedAt === null && result.reason !== 'robots') return;
  const now = fetchedAt ?? worker.clock.now();
  if (result.reason === 'sitemap') result.nextVisitAt ??= now + sitemapIntervalMs(worker.rules.settings);
  const changed = typeof result.version === 'object';
  const compared = queued.contentHash !== null && queued.fetchedAt !== null && (changed || outcome === 'unchanged');
  const observation = compared ? { changed, elapsedMs: now - (queued.fetchedAt as number) } : null;
  const priority = worker.rules.weightOf(host.name) * queued.weight;
  const plan = planRevisit(queued.revisitState, observation, priority, worker.rules.settings);
  result.revisitState = plan.state;
  result.nextVisitAt ??= now + plan.intervalMs;
}

/** Ends a task's turn. The next commit writes the result. */
export function finish(worker: WorkerState, host: LeasedHost, task: Task, verdict: VisitOutcome): void {
  const fetchedAt = verdict.fetchedAt ?? null;
  const version = verdict.version === 'remove' && task.contentHash === null ? 'keep' : (verdict.version ?? 'keep');
  const keeps = version === 'keep';
  const result: PendingResult = {
    queued: task,
    outcome: verdict.outcome,
    reason: verdict.reason ?? null,
    detail: verdict.detail ?? null,
    status: verdict.status ?? null,
    fetchedAt,
    attempts: task.attempts + (fetchedAt === null ? 0 : 1),
    redirectTo: verdict.redirectTo ?? null,
    place: verdict.place ?? null,
    misses: verdict.misses ?? (fetchedAt === null ? task.misses : 0),
    revisitState: task.revisitState,
    nextVisitAt: verdict.nextVisitAt ?? null,
    etag: verdict.etag === undefined && keeps ? task.etag : (verdict.etag ?? null),
    lastModified: verdict.lastModified === undefined && keeps ? task.lastModified : (verdict.lastModified ?? null),
    textHash: verdict.textHash ?? null,
    version,
    nearOriginal: null,
    body: verdict.body ?? null,
  };
  scheduleRevisit(worker, host, result);
  host.refill ||= 'if-low';
  host.survived();
  host.touch();
  worker.commitBuffer.finish(result);
}
