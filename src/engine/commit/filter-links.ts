import { MAX_URL_LENGTH } from '../../core/limits.ts';
import { fetchesAssets } from '../../core/settings/assets.ts';
import { URL_KINDS } from '../../core/url-kinds.ts';
import { type Candidate, FLAG } from '../../policy/candidate.ts';
import { rankOf, sitemapFactor } from '../../policy/priority.ts';
import type { Batch } from '../../store/frontier/commit.ts';
import { type ScopeEntry, scopeEntryOf } from '../../url/scope.ts';
import { hasSeedRights } from '../rules/crawl-rules.ts';
import { askHooks } from '../rules/link-hooks.ts';
import { noteAssetHost } from '../worker/last-assets.ts';
import type { Worker } from '../worker/worker.ts';
import type { FoundLink } from './commit-buffer.ts';

/** Rejected links that get a row, for one source host in one cycle. */
const MAX_REJECTED_ROWS = 10_000;
/** Links that are only too deep have a higher cap, since the next run often raises --max-depth. */
const MAX_TOO_DEEP_ROWS = 100_000;
const RANKS = { first: 1, last: rankOf(Number.POSITIVE_INFINITY, 1) };
const SEEN_LIFETIME_MS = 24 * 3_600_000;

interface FilteredLinks extends Pick<Batch, 'admitted' | 'foreignLinks' | 'scopes'> {
  /** Tells other workers of the foreign links. Call it only after the commit. */
  remember(): void;
}

function widen(worker: Worker, { target, candidate }: FoundLink): ScopeEntry {
  const message = `The seed ${candidate.foundOn} redirects to ${target.url}, so that site is now in scope.`;
  if (candidate.chain) worker.notify({ level: 'info', code: 'scope-widened', message });
  return scopeEntryOf(target);
}

/** Applies the rules and hooks to links, and sorts them into those that get a row now and those for the inbox. */
export async function filterLinks(worker: Worker, links: readonly FoundLink[]): Promise<FilteredLinks> {
  const { rules, steps, scope } = worker.state.revision;
  const covered = await scope.covers(links.map(({ target }) => target));
  const hasHooks = Boolean(rules.hooks.filter || rules.hooks.prioritize);
  const hasMoreThanPages = fetchesAssets(rules.settings);
  const [rejected, own, foreign]: [Candidate[], Candidate[], Candidate[]] = [[], [], []];
  const scopes: ScopeEntry[] = [];
  // A callback, since V8 would compile this whole function again and again for a long loop in it.
  links.forEach((link, i) => {
    const { target, candidate, source } = link;
    const inScope = covered[i] as boolean;
    for (const kindOf of steps.kindRules) candidate.kind = kindOf(candidate, inScope);
    const { turn } = URL_KINDS[candidate.kind];
    if (turn) candidate.rank = RANKS[turn];
    // A rejection, or a factor for its priority.
    let decision = rules.rejectionOf(target, candidate, inScope) ?? 1;
    if (decision === 1 && hasHooks && candidate.kind === 'page' && !hasSeedRights(candidate))
      decision = askHooks(rules.hooks, candidate);
    if (typeof decision === 'number') {
      const priority = decision * candidate.weight * sitemapFactor(candidate.sitemapPriority ?? null);
      candidate.rank ||= rankOf(candidate.depth, priority);
      if (!inScope && candidate.flags & FLAG.viaSeed) scopes.push(widen(worker, link));
      if (candidate.kind === 'asset' && worker.runBudget) noteAssetHost(worker, candidate.host);
      const leased = worker.hosts.get(candidate.host);
      (leased ? own : foreign).push(candidate);
      if (!leased) return;
      leased.linkedFrom(source.name);
      const goesBeforeAssets = hasMoreThanPages && turn !== 'last';
      leased.refill = candidate.front || decision > 1 || goesBeforeAssets ? 'now' : leased.refill || 'if-low';
      return;
    }
    const cap = decision.reason === 'depth' ? MAX_TOO_DEEP_ROWS : MAX_REJECTED_ROWS;
    if (source.counts.rejected >= cap || candidate.url.length > 2 * MAX_URL_LENGTH) source.counts.unrecorded++;
    else {
      source.counts.rejected++;
      candidate.rank ||= rankOf(candidate.depth, candidate.weight);
      candidate.rejection = decision;
      rejected.push(candidate);
    }
    source.touch();
  });
  return { admitted: rejected.concat(own), scopes, ...(await withoutSeen(worker, foreign)) };
}

/** Only a plain link is the same each time that it is found. */
const isPlain = (link: Candidate): boolean =>
  link.kind === 'page' && !link.flags && !link.front && link.lastmod === undefined;

/** Spares the inbox the links that some worker has already committed in this cycle. */
async function withoutSeen(worker: Worker, links: Candidate[]): Promise<Omit<FilteredLinks, 'admitted' | 'scopes'>> {
  const { redis, maxDepth } = worker.rules.settings;
  const incarnation = redis !== null && links.length > 0 ? await worker.frontier.incarnation() : null;
  if (incarnation === null) return { foreignLinks: links, remember: () => {} };
  const { cache } = worker.deps;
  const set = `${incarnation}-${worker.cycle.id}`;
  const member = ({ key, depth }: Candidate): string => (maxDepth === null ? key : `${key}${depth}`);
  const seen = await cache.seen(set, links.map(member));
  const unseen = links.filter((link, i) => !seen[i] || !isPlain(link));
  const remember = (): void => void cache.markSeen(set, unseen.filter(isPlain).map(member), SEEN_LIFETIME_MS);
  return { foreignLinks: unseen, remember };
}
