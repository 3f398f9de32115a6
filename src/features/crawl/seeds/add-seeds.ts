import { invalidUsage } from '../../../core/errors.ts';
import type { CrawlRules } from '../../../engine/rules/crawl-rules.ts';
import type { CrawlContext } from '../../../feature-support/context.ts';
import type { OpenCycle } from '../../../policy/admission.ts';
import { type Candidate, FLAG } from '../../../policy/candidate.ts';
import { rankOf } from '../../../policy/priority.ts';
import { betweenCommits } from '../../../store/control/control.ts';
import { readLatestCycle } from '../../../store/cycles/close-cycle.ts';
import { admitAndWake, reopenCycle } from '../../../store/frontier/requeue.ts';
import { addScopes } from '../../../store/frontier/scopes.ts';
import { hostOf } from '../../../url/host.ts';
import type { ParsedUrl } from '../../../url/parse-url.ts';
import { pageParserOf } from '../../../url/routes.ts';
import { scopeEntryOf } from '../../../url/scope.ts';
import type { SeedLine } from './seed-text.ts';

function candidateOf(target: ParsedUrl, { bare, priority }: SeedLine, rules: CrawlRules): Candidate {
  const { hostname, key, url } = target;
  const weight = priority ?? 1;
  const host = hostOf(hostname, rules.settings.politeBy);
  const discovery = { kind: 'page', depth: 0, flags: bare ? FLAG.bare : 0, seed: true } as const;
  const candidate = { host, key, url, foundOn: null, weight, rank: rankOf(0, weight), ...discovery };
  const rejection = rules.rejectionOf(target, discovery, true);
  return rejection ? { ...candidate, rejection } : candidate;
}

/** Adds URLs that the user named to the cycle `cycleId`, and `seeds` to the scope. Resolves to how many became seeds. */
export async function admit(
  context: CrawlContext,
  cycleId: number | null,
  rules: CrawlRules,
  candidates: readonly Candidate[],
  seeds: readonly ParsedUrl[] = [],
): Promise<number> {
  const db = await context.database();
  const { scope, maxDepth } = rules.settings;
  const added = await betweenCommits(db, async (tx) => {
    const latest = await readLatestCycle(tx);
    if (latest?.id !== cycleId) throw invalidUsage('Another cycle has been opened meanwhile. Add the URLs again.');
    for (const scheme of ['https', 'http'] as const) {
      const entries = seeds.filter(({ url }) => url.startsWith(`${scheme}:`)).map(scopeEntryOf);
      await addScopes(tx, scope, entries, `${scheme}-seed`);
    }
    // A URL that is named now is fetched in this cycle, even if no revisit is due.
    const cycle: OpenCycle = { id: latest.id, mode: seeds.length > 0 && latest.mode === 'seeds' ? 'seeds' : 'all' };
    const admission = { cycle, now: context.clock.now(), depthMatters: maxDepth !== null };
    const { hosts, newSeeds } = await admitAndWake(tx, candidates, admission, rules.weightOf);
    if (hosts.size > 0) await reopenCycle(tx);
    return newSeeds;
  });
  db.wake();
  return added;
}

/** Adds one batch of seeds to the cycle `cycleId`, and resolves to how many were not seeds before. */
export function addSeeds(
  context: CrawlContext,
  cycleId: number,
  seeds: SeedLine[],
  rules: CrawlRules,
): Promise<number> {
  const targets = seeds.map(({ url }) => pageParserOf(rules.settings)(url));
  const candidates = targets.flatMap((target, i) => (target ? candidateOf(target, seeds[i] as SeedLine, rules) : []));
  const inScope = targets.filter((target) => target !== null);
  return admit(context, cycleId, rules, candidates, inScope);
}
