import type { UrlKind } from '../../../core/record.ts';
import type { Settings } from '../../../core/settings/settings.ts';
import type { Task } from '../../../engine/host/host-queue.ts';
import { hasSeedRights, type Standing } from '../../../engine/rules/crawl-rules.ts';
import type { Verdict } from '../../../engine/visit/finish.ts';
import type { WorkerState } from '../../../engine/worker/worker-state.ts';
import { rankOf } from '../../../policy/priority.ts';
import { hostOf } from '../../../url/host.ts';
import { parseTarget } from '../../../url/parse-url.ts';

/** Media and probes come after their host's pages. */
export const LAST_RANK: number = rankOf(Number.POSITIVE_INFINITY, 1);

/** Whether the crawl fetches more than pages. If not, nothing in this folder runs. */
export const looksBeyondPages = ({ media, checkLinks }: Settings): boolean => checkLinks || media.length > 0;

export const isBeyondPages = (kind: UrlKind): boolean => kind === 'media' || kind === 'probe';

/** With --check-links, such a URL is probed instead of skipped. */
export const isOutsideLink = (standing: Standing, inScope: boolean): boolean =>
  !inScope && standing.kind === 'page' && !hasSeedRights(standing);

export function recast(worker: WorkerState, task: Task, kind: UrlKind): void {
  worker.ledger.entries.recasts.push({ host: task.host, key: task.key, was: task.kind, kind });
  task.kind = kind;
}

/** An outside link that got its row before --check-links was set is still a page to the store. */
export function recastOutsideLinks(worker: WorkerState, queues: Iterable<Task[]>): void {
  for (const tasks of queues) {
    for (const task of tasks)
      if (task.contentHash === null && isOutsideLink(task, task.inScope)) recast(worker, task, 'probe');
  }
}

/** Adds what the commit must know of a result besides its outcome. */
export function noteResult(worker: WorkerState, { host, key, kind }: Task, verdict: Verdict): void {
  const { entries } = worker.ledger;
  const { outcome, reason, redirectTo } = verdict;
  if (kind !== 'media') {
    const isUnread = outcome === 'redirect' || reason === 'checked' || reason === 'content-type';
    if (isUnread) entries.glances.push({ host, key, kind });
    return;
  }
  const next = outcome === 'redirect' && redirectTo ? parseTarget(redirectTo) : null;
  if (next)
    entries.mediaRedirects.push({
      key,
      toHost: hostOf(next.hostname, worker.rules.settings.politeBy),
      toKey: next.key,
    });
}
