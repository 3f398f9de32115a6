import { MAX_URL_LENGTH } from '../../core/limits.ts';
import { fetchesAssets, isAssetKind, isOutsideLink, LAST_RANK } from '../../features/media/download/kinds.ts';
import { type Candidate, FLAG } from '../../policy/candidate.ts';
import { rankOf, sitemapFactor } from '../../policy/priority.ts';
import { type ScopeEntry, scopeEntryOf } from '../../url/scope.ts';
import { hasSeedRights } from '../rules/crawl-rules.ts';
import { askHooks } from '../rules/link-hooks.ts';
import type { WorkerState } from '../worker/worker-state.ts';
import type { FoundLink } from './commit-buffer.ts';

/** Rejected links that get a row, for one source host in one cycle. */
const MAX_REJECTED_ROWS = 10_000;
/** Links that are only too deep have a higher cap, since the next run often raises --max-depth. */
const MAX_TOO_DEEP_ROWS = 100_000;

export interface FilteredLinks {
  accepted: Candidate[];
  rejected: Candidate[];
  /** What seeds' redirects brought into scope. */
  scopes: ScopeEntry[];
}

function widen(worker: WorkerState, { target, candidate }: FoundLink): ScopeEntry {
  const message = `The seed ${candidate.foundOn} redirects to ${target.url}, so that site is now in scope.`;
  if (candidate.chain) worker.notify({ level: 'info', code: 'scope-widened', message });
  return scopeEntryOf(target);
}

export async function filterLinks(worker: WorkerState, links: readonly FoundLink[]): Promise<FilteredLinks> {
  const { rules } = worker;
  const outside = await worker.scope.outside(links.map(({ target }) => target));
  const hasHooks = Boolean(rules.hooks.filter || rules.hooks.prioritize);
  const hasMoreThanPages = fetchesAssets(rules.settings);
  const filtered: FilteredLinks = { accepted: [], rejected: [], scopes: [] };
  for (const link of links) {
    const { target, candidate, source } = link;
    const inScope = !outside.has(target);
    if (rules.settings.checkLinks && isOutsideLink(candidate, inScope)) candidate.kind = 'probe';
    if (isAssetKind(candidate.kind)) candidate.rank = LAST_RANK;
    let verdict = rules.rejectionOf(target, candidate, inScope) ?? 1;
    if (verdict === 1 && hasHooks && candidate.kind === 'page' && !hasSeedRights(candidate))
      verdict = askHooks(rules.hooks, candidate);
    if (typeof verdict === 'number') {
      const priority = verdict * candidate.weight * sitemapFactor(candidate.sitemapPriority ?? null);
      candidate.rank ||= rankOf(candidate.depth, priority);
      filtered.accepted.push(candidate);
      if (!inScope && candidate.flags & FLAG.viaSeed) filtered.scopes.push(widen(worker, link));
      const held = worker.hosts.get(candidate.host);
      held?.linkedFrom(source.name);
      const goesBeforeMedia = hasMoreThanPages && !isAssetKind(candidate.kind);
      if (held && (candidate.front || verdict > 1 || goesBeforeMedia)) held.refill = 'now';
      continue;
    }
    const cap = verdict.reason === 'depth' ? MAX_TOO_DEEP_ROWS : MAX_REJECTED_ROWS;
    if (source.counts.rejected >= cap || candidate.url.length > 2 * MAX_URL_LENGTH) source.counts.unrecorded++;
    else {
      source.counts.rejected++;
      candidate.rank ||= rankOf(candidate.depth, candidate.weight);
      candidate.rejection = verdict;
      filtered.rejected.push(candidate);
    }
    source.touch();
  }
  return filtered;
}
