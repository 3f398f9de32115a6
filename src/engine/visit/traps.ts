import type { PageFacts } from '../../content/read-page.ts';
import { FLAG, type Rejection } from '../../frontier/candidate.ts';
import { parseTarget } from '../../url/target.ts';
import type { HeldHost } from '../host/held-host.ts';
import type { Task } from '../host/host-queue.ts';
import { hasSeedRights, skip } from '../rules/crawl-rules.ts';
import type { WorkerState } from '../worker/worker-state.ts';

const NO_SHINGLES = new Uint32Array();

/** The shingles by which a page is judged. */
function shinglesToJudge({ traps, counts }: HeldHost, { target }: Task, { print, pieces }: PageFacts): Uint32Array {
  if (traps.isRearranged(target, pieces, counts.fetched)) return NO_SHINGLES;
  return traps.isClearlyNew(print.shingles) ? print.shingles : print.steadyShingles(target.path);
}

/**
 * Whether an HTML page brought its host no new text in this cycle, which makes its links weak.
 * Unchanged pages are judged too: otherwise each cycle would follow every link of a trap one step further.
 */
export function isBarren(host: HeldHost, task: Task, facts: PageFacts): boolean {
  const { traps } = host;
  const { barren, cut } = traps.observe(task.target, shinglesToJudge(host, task, facts), host.counts.fetched);
  if (cut !== null) host.touch('state');
  const referrer = !barren && task.flags & FLAG.weak && task.foundOn !== null ? parseTarget(task.foundOn) : null;
  if (referrer) traps.vouchFor(referrer);
  return barren && !hasSeedRights(task);
}

/** A page that has content is never cut. A pattern is reported only once it costs a URL. */
export function cutAsTrap(worker: WorkerState, host: HeldHost, task: Task): Rejection | null {
  const pattern = task.flags & FLAG.weak && task.contentHash === null ? host.traps.isCut(task.target) : null;
  if (pattern === null || !worker.rules.mayBeTrap(task.target, task)) return null;
  const { traps } = worker.ledger.entries;
  if (!traps.some((each) => each.pattern === pattern)) traps.push({ host: host.name, pattern });
  return skip('trap', `pages like ${pattern} stopped bringing new text`);
}
