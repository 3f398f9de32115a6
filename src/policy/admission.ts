import type { Outcome } from '../core/record.ts';
import { URL_KINDS, type UrlKind } from '../core/url-kinds.ts';
import { type Candidate, FLAG, mergeFlags, outranks } from './candidate.ts';

/** Which known URLs a cycle fetches again: those that its seeds lead to, all of them, or those due a revisit. */
export type CycleMode = 'seeds' | 'all' | 'due';

export interface OpenCycle {
  id: number;
  mode: CycleMode;
}

/** What the store knows of a URL that is found again. */
export interface KnownUrl {
  kind: UrlKind;
  depth: number;
  seed: number;
  flags: number;
  rank: number;
  queuePosition: number | null;
  lastmod: number | null;
  cycle: number;
  outcome: Outcome;
  reason: string | null;
  fetchedAt: number | null;
  nextVisitAt: number | null;
  hasContent: number;
}

/**
 * - `queue`: fetch it in this cycle.
 * - `amend`: keep its outcome, and note the shorter path, higher priority or newer date.
 * - `relink`: amend it, and pass on its stored links at the new depth, without a request.
 * - `reject`: it stays skipped, now in this cycle.
 */
type Admission = 'queue' | 'amend' | 'relink' | 'reject' | 'ignore';

export interface AdmissionRules {
  cycle: OpenCycle;
  now: number;
  /** Whether there is a depth limit, which a shorter path can lift. */
  depthMatters: boolean;
}

/** Reasons that a link has got past if it arrives without a rejection. */
const LINK_REASONS = new Set(['scope', 'excluded', 'depth', 'blocked', 'filter', 'cycle-closed']);

function wasSkippedNeedlessly(candidate: Candidate, { outcome, reason }: KnownUrl): boolean {
  if (outcome !== 'skipped') return false;
  if (reason === 'trap') return !(candidate.flags & FLAG.weak);
  if (reason === 'no-https') return !(candidate.flags & FLAG.bare);
  return LINK_REASONS.has(reason ?? '') || (reason === 'address' && candidate.seed === true);
}

function isDue(candidate: Candidate, known: KnownUrl, now: number): boolean {
  if (known.fetchedAt === null || known.nextVisitAt === null) return true;
  return known.nextVisitAt <= now || hasNewerLastmod(candidate, known);
}

/** A date that the store has already acted on does not count, even if it lies in the future. */
export function hasNewerLastmod({ lastmod }: Candidate, known: KnownUrl): boolean {
  return lastmod !== undefined && lastmod > (known.lastmod ?? known.fetchedAt ?? 0);
}

function needsAnotherKind(candidate: Candidate, known: KnownUrl): boolean {
  if (!outranks(candidate.kind, known.kind)) return false;
  if (known.kind === 'probe' || known.kind === 'asset') return true;
  if (known.outcome === 'queued' || known.reason === 'content-type') return true;
  if (URL_KINDS[candidate.kind].isFile && known.outcome === 'redirect') return true;
  return candidate.kind === 'sitemap' && known.hasContent === 1 && !(candidate.flags & FLAG.guess);
}

export function admissionOf(candidate: Candidate, known: KnownUrl, rules: AdmissionRules): Admission {
  const isNearer = candidate.depth < known.depth;
  const inThisCycle = known.cycle === rules.cycle.id;
  if (candidate.rejection) {
    if (known.outcome !== 'skipped' || known.fetchedAt !== null) return 'ignore';
    return isNearer || (!inThisCycle && rules.cycle.mode !== 'due') ? 'reject' : 'ignore';
  }
  if (!inThisCycle && (rules.cycle.mode !== 'due' || isDue(candidate, known, rules.now))) return 'queue';
  if (candidate.again || wasSkippedNeedlessly(candidate, known) || needsAnotherKind(candidate, known)) return 'queue';

  const isWaiting = known.outcome === 'queued' || known.outcome === 'deferred';
  const gainsSeedRights = (candidate.seed && !known.seed) || candidate.flags & ~known.flags & FLAG.viaSeed;
  // A seed's redirect widens the scope, which it did not while the URL was only a link.
  if (known.outcome === 'redirect' && gainsSeedRights) return 'relink';
  if (isNearer && !isWaiting && rules.depthMatters && (known.hasContent || known.outcome === 'redirect'))
    return 'relink';
  const movesUp = isWaiting && (candidate.front || candidate.rank < known.rank);
  const losesWeakness = isWaiting && known.flags & FLAG.weak && !(mergeFlags(known.flags, candidate.flags) & FLAG.weak);
  const hasOtherLastmod = candidate.lastmod !== undefined && candidate.lastmod !== known.lastmod;
  return isNearer || movesUp || losesWeakness || gainsSeedRights || hasOtherLastmod ? 'amend' : 'ignore';
}
