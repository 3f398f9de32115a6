import type { Frontier } from '../../store/frontier/frontier.ts';
import type { SkippedUrl } from '../../store/frontier/refilter.ts';
import type { ParsedUrl } from '../../url/parse-url.ts';
import { parseWithRoute } from '../../url/routes.ts';
import type { CrawlRules } from './crawl-rules.ts';
import { askHooks } from './link-hooks.ts';
import { ScopeCache } from './scope-cache.ts';

/** What a change of settings can undo. A worker skips a URL again, with no request, if the rule still holds. */
const RULE_REASONS = new Set([
  'scope',
  'excluded',
  'depth',
  'blocked',
  'filter',
  'address',
  'budget',
  'trap',
  'opt-out',
]);

function mayHaveChanged({ reason }: SkippedUrl, rules: CrawlRules, everything: boolean): boolean {
  if (!everything) return reason === 'scope' || reason === 'blocked';
  return RULE_REASONS.has(reason) || (reason === 'content-type' && rules.settings.accept.length > 0);
}

async function nowAllowed(rows: SkippedUrl[], rules: CrawlRules, scope: ScopeCache): Promise<SkippedUrl[]> {
  const targets = rows.map(({ url }) => parseWithRoute(url) as ParsedUrl);
  const covered = await scope.covers(targets);
  return rows.filter((row, i) => {
    const target = targets[i] as ParsedUrl;
    if (rules.rejectionOf(target, row, covered[i] as boolean)) return false;
    return row.seed === 1 || row.kind !== 'page' || typeof askHooks(rules.hooks, row) === 'number';
  });
}

/**
 * Queues the skipped URLs that a wider scope or a changed rule now lets through.
 * A request younger than `olderThanMs` is left, because a worker may still be about to skip a link by the old rule.
 */
export async function refilter(
  frontier: Frontier,
  rules: CrawlRules,
  olderThanMs: number,
  signal?: AbortSignal,
): Promise<void> {
  const scope = new ScopeCache(frontier, rules.settings.scope);
  const { revision } = await frontier.control();
  for (;;) {
    const requests = await frontier.refilter.requests(olderThanMs);
    if (requests.length === 0) return;
    for (const request of requests) {
      for await (const skipped of frontier.refilter.skippedUrls(request.host)) {
        if (signal?.aborted) return;
        const doubtful = skipped.filter((row) => mayHaveChanged(row, rules, request.host === '*'));
        const allowed = await nowAllowed(doubtful, rules, scope);
        if (allowed.length > 0) await frontier.refilter.requeue(allowed);
        if (request.host === '*') await new Promise(setImmediate);
      }
      if ((await frontier.control()).revision !== revision) return;
      await frontier.refilter.finish(request);
    }
  }
}
