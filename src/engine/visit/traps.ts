import type { PageFacts } from '../../parse/read-page.ts';
import { FLAG, type Rejection } from '../../policy/candidate.ts';
import { parseTarget } from '../../url/parse-url.ts';
import type { Task } from '../host/host-queue.ts';
import type { HeldHost } from '../host/leased-host.ts';
import { hasSeedRights, skip } from '../rules/crawl-rules.ts';
import type { WorkerState } from '../worker/worker-state.ts';

/**
 * Whether an HTML page brought its host no new text in this cycle, which makes its links weak.
 * Unchanged pages are judged too: otherwise each cycle would follow every link of a trap one step further.
 */
export function isBarren(host: HeldHost, task: Task, facts: PageFacts): boolean {
  const { traps } = host;
  const { target, foundOn } = task;
  const { print, pieces, title } = facts;
  const links = facts.base === null ? facts.links : [];
  const steadyShingles = (): Uint32Array => print.steadyShingles(target.path);
  const page = { target, foundOn, title, links, pieces, shingles: print.shingles, steadyShingles };
  const { barren, mustSave } = traps.judge(page, host.counts.fetched);
  if (mustSave) host.touch('state');
  const referrer = !barren && task.flags & FLAG.weak && task.foundOn !== null ? parseTarget(task.foundOn) : null;
  if (referrer) traps.vouchFor(referrer);
  return barren && !hasSeedRights(task);
}

/** A page that has content is never cut. A pattern is reported only once it costs a URL. */
export function cutAsTrap(worker: WorkerState, host: HeldHost, task: Task): Rejection | null {
  if (task.contentHash !== null) return null;
  const repeated = task.kind === 'page' ? host.traps.isRepeat(task.target, task.foundOn) : null;
  const pattern = repeated ?? (task.flags & FLAG.weak ? host.traps.isCut(task.target) : null);
  if (pattern === null || !worker.rules.mayBeTrap(task.target, task)) return null;
  const { traps } = worker.ledger.entries;
  if (!traps.some((each) => each.pattern === pattern)) traps.push({ host: host.name, pattern });
  return skip(
    'trap',
    `pages like ${pattern} ${repeated ? 'come again under each new id' : 'stopped bringing new text'}`,
  );
}
