import { FLAG } from '../../policy/candidate.ts';
import { headStartMs } from '../../policy/priority.ts';
import type { Batch, CommitResult } from '../../store/frontier/commit.ts';
import { GUEST_TURN_MS } from '../../store/frontier/inbox.ts';
import type { QueuedUrl } from '../../store/frontier/read-queue.ts';
import type { Release } from '../../store/frontier/write-hosts.ts';
import { hostOf } from '../../url/host.ts';
import type { ParsedUrl } from '../../url/parse-url.ts';
import { parseWithRoute } from '../../url/routes.ts';
import { dropUnsafeValidators } from '../handlers/compare-versions.ts';
import { receiveMessage } from '../handlers/robots.ts';
import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import { receiveLoadMessage } from '../load/send-hop.ts';
import { isLastAsset } from '../worker/last-assets.ts';
import type { Worker } from '../worker/worker.ts';

/** A head start is given only to a host that is about ready, or it would be claimed just to wait. */
const SHORT_WAIT_MS = 5000;

function releaseOf(worker: Worker, host: LeasedHost): Release {
  const waitMs = Math.max(0, host.pace.waitMs, host.asking ? host.asking.until - worker.clock.now() : 0);
  const headStart = waitMs < SHORT_WAIT_MS ? Math.max(0, headStartMs(host.priority(worker.rules))) : 0;
  const dueInMs = host.isWantedByGuest ? Math.max(waitMs, GUEST_TURN_MS) : waitMs - headStart;
  return { host: host.name, dueInMs: Math.ceil(dueInMs) };
}

/** A refill reads the inbox too, which a host that is leaving still needs for the answers to its loads. */
export function wantsRefill({ onlyLoads }: Worker, host: LeasedHost): boolean {
  if (onlyLoads) return false;
  if (host.phase !== 'active') return host.refill === 'now' && (host.loadingVisits > 0 || host.sideWork > 0);
  return host.refill === 'now' || (host.refill === 'if-low' && host.queue.isLow);
}

type HostChanges = Pick<Batch, 'hosts' | 'releases' | 'refills'>;

/** `released` had left when the batch's entries were taken, so the batch holds their last results. */
export function takeHostChanges(worker: Worker, released: ReadonlySet<LeasedHost>): HostChanges {
  const changes: HostChanges = { hosts: [], releases: [], refills: [] };
  for (const host of worker.hosts.values()) {
    if (host.dirty || released.has(host)) changes.hosts.push(host.takeUpdate());
    if (released.has(host)) changes.releases.push(releaseOf(worker, host));
    else if (wantsRefill(worker, host)) {
      changes.refills.push({ host: host.name, count: host.queue.planRefill() });
      host.refill = false;
      host.isRefilling = true;
    }
  }
  return changes;
}

export async function tasksOf(worker: Worker, { queues }: CommitResult): Promise<Map<string, Task[]>> {
  const taskOf = (row: QueuedUrl): Task =>
    Object.assign(row, { target: parseWithRoute(row.url) as ParsedUrl, inScope: true });
  const ownOf = (rows: QueuedUrl[]): QueuedUrl[] => {
    if (worker.onlyAssets) return rows.filter(isLastAsset);
    return worker.deps.guest ? rows.filter(({ flags }) => flags & FLAG.alone) : rows;
  };
  const tasks = new Map(Array.from(queues, ([host, rows]) => [host, ownOf(rows).map(taskOf)]));
  const all = [...tasks.values()].flat();
  for (const task of all) dropUnsafeValidators(task, worker.rules.settings);
  const covered = await worker.state.revision.scope.covers(all.map(({ target }) => target));
  all.forEach((task, i) => {
    task.inScope = covered[i] as boolean;
  });
  // A URL that got its row before an extension was switched on still has its old kind.
  for (const kindOf of worker.state.revision.steps.kindRules)
    for (const task of all)
      if (task.contentHash === null) worker.commitBuffer.changeKind(task, kindOf(task, task.inScope));
  return tasks;
}

/** Brings the leased hosts up to date with a commit. */
export function applyCommitResult(
  worker: Worker,
  batch: Batch,
  commitResult: CommitResult,
  tasks: Map<string, Task[]>,
): void {
  const { hosts } = worker;
  for (const { host } of batch.releases) hosts.delete(host);
  const finished = [...batch.results.map(({ queued }) => queued), ...batch.marks.filter(({ done }) => done)];
  for (const { host, key } of finished) hosts.get(host)?.queue.committed(key);
  for (const row of commitResult.changed) hosts.get(row.host)?.queue.amend(row);
  for (const { host, foundOn } of commitResult.received.links) {
    const source = foundOn && URL.parse(foundOn)?.hostname;
    if (source) hosts.get(host)?.linkedFrom(hostOf(source, worker.rules.settings.politeBy));
  }
  for (const name of commitResult.grown) {
    const host = hosts.get(name);
    if (host && !tasks.has(name)) host.refill ||= 'if-low';
  }
  for (const { host: name, count } of batch.refills) {
    const host = hosts.get(name) as LeasedHost;
    const read = tasks.get(name) ?? [];
    host.isRefilling = false;
    host.queue.refill(read);
    if (read.length >= count) host.refill ||= 'if-low';
  }
  // A visit that ended while the last batch was being made had its refill used up by a commit that lacked its result.
  for (const { queued, queuePosition } of batch.results) {
    const host = hosts.get(queued.host);
    if (host && queuePosition !== null) host.refill ||= 'if-low';
  }
  for (const { host, message } of commitResult.received.messages) {
    const to = hosts.get(host) as LeasedHost;
    if ('errand' in message || 'answer' in message) receiveMessage(worker, to, message);
    else if ('wanted' in message) to.leaveToGuest();
    else if ('resume' in message) to.leaveToResume();
    else receiveLoadMessage(worker, to, message);
  }
  for (const name of new Set([...[...finished, ...batch.refills].map(({ host }) => host), ...commitResult.grown])) {
    const host = hosts.get(name);
    if (host?.isWaitingForCommit || host?.robotsFetches.length) host.notifier.notify();
  }
}
