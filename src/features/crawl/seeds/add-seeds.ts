import { TreadlightError } from '../../../core/errors.ts';
import type { CrawlRules } from '../../../engine/rules/crawl-rules.ts';
import { type Candidate, FLAG } from '../../../policy/candidate.ts';
import { rankOf } from '../../../policy/priority.ts';
import { betweenCommits } from '../../../store/control/control.ts';
import { readLatestCycle } from '../../../store/cycles/close-cycle.ts';
import type { Database } from '../../../store/database.ts';
import { admitAndWake, reopenCycle } from '../../../store/frontier/requeue.ts';
import { addScopes } from '../../../store/frontier/scopes.ts';
import { unseed } from '../../../store/frontier/seeds.ts';
import { hostOf } from '../../../url/host.ts';
import { type ParsedUrl, parseUrl } from '../../../url/parse-url.ts';
import { type ScopeEntry, scopeEntryOf } from '../../../url/scope.ts';
import type { SeedLine } from './seed-text.ts';

function candidateOf(target: ParsedUrl, { bare, priority }: SeedLine, rules: CrawlRules): Candidate {
  const { hostname, key, url } = target;
  const weight = priority ?? 1;
  const host = hostOf(hostname, rules.settings.politeBy);
  const discovery = { kind: 'page', depth: 0, flags: bare ? FLAG.bare : 0, seed: true } as const;
  const rejection = rules.rejectionOf(target, discovery, true);
  return {
    host,
    key,
    url,
    foundOn: null,
    weight,
    rank: rankOf(0, weight),
    ...discovery,
    ...(rejection && { rejection }),
  };
}

/** Adds one batch of seeds to the cycle `cycleId`, and resolves to how many were not seeds before. */
export async function addSeeds(
  db: Database,
  cycleId: number,
  seeds: readonly SeedLine[],
  rules: CrawlRules,
  now: number,
): Promise<number> {
  const targets = seeds.map(({ url }) => parseUrl(url));
  const candidates = targets.flatMap((target, i) => (target ? candidateOf(target, seeds[i] as SeedLine, rules) : []));
  const scopesOf = (scheme: string): ScopeEntry[] =>
    targets.flatMap((target) => (target?.url.startsWith(scheme) ? scopeEntryOf(target) : []));
  const { scope, maxDepth } = rules.settings;
  const added = await betweenCommits(db, async (tx) => {
    const cycle = await readLatestCycle(tx);
    if (cycle?.id !== cycleId) {
      throw new TreadlightError(
        'invalid-usage',
        'Another cycle was opened while these seeds were being added. Add them again.',
      );
    }
    await addScopes(tx, scope, scopesOf('https:'), 'https-seed');
    await addScopes(tx, scope, scopesOf('http:'), 'http-seed');
    // A seed that is named now is fetched in this cycle, whether it is due a revisit or not.
    const admission = {
      cycle: { id: cycleId, mode: cycle.mode === 'due' ? 'all' : cycle.mode },
      now,
      depthMatters: maxDepth !== null,
    } as const;
    const { hosts, newSeeds } = await admitAndWake(tx, candidates, admission, rules.weightOf);
    if (hosts.size > 0) await reopenCycle(tx);
    return newSeeds;
  });
  db.wake();
  return added;
}

/** Resolves to how many of them were seeds. */
export function removeSeeds(db: Database, seeds: readonly SeedLine[], rules: CrawlRules): Promise<number> {
  const urls = seeds.flatMap(({ url, bare }) => (bare ? [url, url.replace('https:', 'http:')] : url));
  const targets = new Map(urls.flatMap((url) => parseUrl(url) ?? []).map((target) => [target.key, target]));
  const keys = [...targets.values()].map(({ hostname, key }) => ({
    host: hostOf(hostname, rules.settings.politeBy),
    key,
  }));
  return unseed(db, keys, rules.settings.politeBy);
}
