import { describeDisallowed } from '../../engine/rules/crawl-rules.ts';
import { askHooks } from '../../engine/rules/link-hooks.ts';
import { ScopeCache } from '../../engine/rules/scope-cache.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { frontierOf } from '../../store/frontier/frontier.ts';
import { readRobots } from '../../store/frontier/robots.ts';
import { parseUrl } from '../../url/parse-url.ts';

export interface RuleResult {
  url: string;
  /** Null when no rule rejects it. */
  reason: string | null;
  detail: string | null;
}

/** What the rules, and the robots.txt last fetched, say of links to these URLs. It makes no request. */
export async function applyRulesTo(context: CrawlContext, urls: readonly string[]): Promise<RuleResult[]> {
  const [db, rules] = [await context.database(), await context.rules()];
  const targets = urls.map((url) => parseUrl(url));
  const outside = await new ScopeCache(frontierOf(db), rules.settings.scope).outside(
    targets.filter((target) => target !== null),
  );
  const ruleResults: RuleResult[] = [];
  for (const [i, target] of targets.entries()) {
    const ruleResult: RuleResult = { url: target?.url ?? (urls[i] as string), reason: null, detail: null };
    ruleResults.push(ruleResult);
    if (!target) {
      Object.assign(ruleResult, { reason: 'invalid-url', detail: 'it is no http or https URL' });
      continue;
    }
    const link = { url: target.url, foundOn: null, kind: 'page', depth: 1, flags: 0 } as const;
    const rejection = rules.rejectionOf(target, link, !outside.has(target)) ?? askHooks(rules.hooks, link);
    if (typeof rejection !== 'number') {
      Object.assign(ruleResult, { reason: rejection.reason, detail: rejection.detail });
      continue;
    }
    const robots = await readRobots(db, target.origin);
    const detail = robots && describeDisallowed(robots.rules, target);
    if (detail) Object.assign(ruleResult, { reason: 'robots', detail });
  }
  return ruleResults;
}
