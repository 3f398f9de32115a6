import type { Settings } from '../../../core/settings/settings.ts';
import type { UrlKind } from '../../../core/url-kinds.ts';
import type { Task } from '../../../engine/host/host-queue.ts';
import { type DiscoveryInfo, hasSeedRights } from '../../../engine/rules/crawl-rules.ts';
import type { VisitOutcome } from '../../../engine/visit/finish.ts';
import type { WorkerState } from '../../../engine/worker/worker-state.ts';
import { rankOf } from '../../../policy/priority.ts';
import { hostOf } from '../../../url/host.ts';
import { parseUrl } from '../../../url/parse-url.ts';

/** Media and probes come after their host's pages. */
export const LAST_RANK: number = rankOf(Number.POSITIVE_INFINITY, 1);

/** Whether the crawl fetches more than pages. If not, nothing in this folder runs. */
export const fetchesAssets = ({ media, checkLinks }: Settings): boolean => checkLinks || media.length > 0;

export const isAssetKind = (kind: UrlKind): boolean => kind === 'media' || kind === 'probe';

/** With --check-links, such a URL is probed instead of skipped. */
export const isOutsideLink = (discovery: DiscoveryInfo, inScope: boolean): boolean =>
  !inScope && discovery.kind === 'page' && !hasSeedRights(discovery);

export function changeKind(worker: WorkerState, task: Task, kind: UrlKind): void {
  worker.commitBuffer.entries.kindChanges.push({ host: task.host, key: task.key, was: task.kind, kind });
  task.kind = kind;
}

/** An outside link that got its row before --check-links was set is still a page to the store. */
export function probeOutsideLinks(worker: WorkerState, queues: Iterable<Task[]>): void {
  for (const tasks of queues) {
    for (const task of tasks)
      if (task.contentHash === null && isOutsideLink(task, task.inScope)) changeKind(worker, task, 'probe');
  }
}

/** Adds what the commit must know of a result besides its outcome. */
export function noteResult(worker: WorkerState, { host, key, kind }: Task, verdict: VisitOutcome): void {
  const { entries } = worker.commitBuffer;
  const { outcome, reason, redirectTo } = verdict;
  if (kind !== 'media') {
    const isUnread = outcome === 'redirect' || reason === 'checked' || reason === 'content-type';
    if (isUnread) entries.unreadResponses.push({ host, key, kind });
    return;
  }
  const next = outcome === 'redirect' && redirectTo ? parseUrl(redirectTo) : null;
  if (next)
    entries.mediaRedirects.push({
      key,
      toHost: hostOf(next.hostname, worker.rules.settings.politeBy),
      toKey: next.key,
    });
}
