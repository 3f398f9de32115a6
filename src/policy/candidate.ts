import { URL_KINDS, type UrlKind } from '../core/url-kinds.ts';

/** Bits of a URL's `flags`. */
export const FLAG = {
  /** Only pages without new text link to it, so a trap rule may block it. */
  weak: 1,
  /** A seed given without a scheme: http is tried if https cannot be reached. */
  bare: 2,
  /** A seed redirects here, so it has a seed's rights. */
  viaSeed: 4,
  /** A sitemap at a well-known path, which nothing named. */
  guess: 8,
  /** A sitemap that no seed led to, which is read only while sitemaps are on. */
  unasked: 16,
  /** It was asked for by itself, or such a URL redirects here. It is fetched even out of scope, and widens none. */
  alone: 32,
  /** An operator asked for this visit, or such a visit redirects here. It lasts until the visit has a final outcome. */
  demanded: 64,
} as const;

/** Why a URL is not fetched. `detail` names the rule. */
export interface Rejection {
  outcome: 'skipped' | 'failed';
  reason: string;
  detail: string;
}

/** The redirects, or the sitemap indexes, that led to a URL. */
export interface Chain {
  keys: string[];
  /** Whether a hop set a new cookie, which makes a return to an earlier hop worth one more request. */
  newCookie: boolean;
  /** For an asset: how many assets, each naming the next, lie between it and a page. */
  nesting?: number;
}

/** A URL proposed for the queue: a seed, a link, a redirect's target or a sitemap's entry. */
export interface Candidate {
  /** The unit of politeness. */
  host: string;
  key: string;
  url: string;
  kind: UrlKind;
  depth: number;
  foundOn: string | null;
  flags: number;
  /** The priority of the seed that led here. */
  weight: number;
  rank: number;
  seed?: true;
  /** It goes to the front of its host's queue. */
  front?: true;
  /** It is fetched although it was fetched in this cycle. */
  again?: true;
  chain?: Chain;
  lastmod?: number;
  sitemapPriority?: number;
  rejection?: Rejection;
}

/** Budgets limit how many pages are fetched, so a page that an operator asks for again has had its share. */
export const isExemptFromBudgets = (url: { flags: number; fetchedAt: number | null }): boolean =>
  (url.flags & FLAG.demanded) !== 0 && url.fetchedAt !== null;

/** A URL has one row, so of two uses the more specific wins. */
export const outranks = (kind: UrlKind, other: UrlKind): boolean =>
  URL_KINDS[kind].precedence > URL_KINDS[other].precedence;

/** A URL is weak, a guess or unasked only while every link to it says so. The other flags stick. */
export function mergeFlags(a: number, b: number): number {
  const unanimous = FLAG.weak | FLAG.guess | FLAG.unasked;
  return (a & b & unanimous) | ((a | b) & ~unanimous);
}

/** Merges two candidates with the same key. The first one's URL stays. */
export function mergeCandidates(first: Candidate, second: Candidate): Candidate {
  if (!first.rejection !== !second.rejection) return first.rejection ? second : first;
  const nearer = second.depth < first.depth ? second : first;
  return {
    ...second,
    ...first,
    kind: outranks(second.kind, first.kind) ? second.kind : first.kind,
    depth: nearer.depth,
    foundOn: nearer.foundOn,
    flags: mergeFlags(first.flags, second.flags),
    weight: Math.max(first.weight, second.weight),
    rank: Math.min(first.rank, second.rank),
  };
}
