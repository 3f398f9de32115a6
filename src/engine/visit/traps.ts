import type { ParsedDocument } from '../../parse/read-page.ts';
import { FLAG, type Rejection } from '../../policy/candidate.ts';
import { parseUrl } from '../../url/parse-url.ts';
import type { VisitContext } from '../handler.ts';
import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import { hasSeedRights, skip } from '../rules/crawl-rules.ts';
import type { Worker } from '../worker/worker.ts';

/**
 * Whether an HTML page brought its host no new text in this cycle, which makes its links weak.
 * Unchanged pages are checked too: otherwise each cycle would follow every link of a trap one step further.
 */
export function hasNoNewText(host: VisitContext['host'], task: Task, parsed: ParsedDocument): boolean {
  const { traps } = host;
  const { target, foundOn } = task;
  const { fingerprint, pieces, title } = parsed;
  const links = parsed.base === null ? parsed.links : [];
  const steadyShingles = (): Uint32Array => fingerprint.steadyShingles(target.path);
  const page = { target, foundOn, title, links, pieces, shingles: fingerprint.shingles, steadyShingles };
  const { hasNoNewText: repeatsText, mustSave } = traps.analyzePage(page, host.counts.fetched);
  if (mustSave) host.touch('state');
  const referrer = !repeatsText && task.flags & FLAG.weak && task.foundOn !== null ? parseUrl(task.foundOn) : null;
  if (referrer) traps.creditReferrer(referrer);
  return repeatsText && !hasSeedRights(task);
}

/** A page that has stored content is never skipped as a trap. A pattern is reported only once it costs a URL. */
export function skipIfTrap(worker: Worker, host: LeasedHost, task: Task): Rejection | null {
  if (task.contentHash !== null) return null;
  const repeated = task.kind === 'page' ? host.traps.sessionIdPattern(task.target, task.foundOn) : null;
  const pattern = repeated ?? (task.flags & FLAG.weak ? host.traps.blockingPattern(task.target) : null);
  if (pattern === null || !worker.rules.mayBeTrap(task.target, task)) return null;
  const { traps } = worker.commitBuffer.entries;
  if (!traps.some((each) => each.pattern === pattern)) traps.push({ host: host.name, pattern });
  return skip(
    'trap',
    `pages like ${pattern} ${repeated ? 'come again under each new id' : 'stopped bringing new text'}`,
  );
}
