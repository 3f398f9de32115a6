/**
 * Priority only ever gives a bounded head start, so nothing starves.
 * Within a host, each doubling of a URL's priority counts as one link less of depth.
 * Between hosts, each doubling counts as one time slice already waited.
 * Across cycles, each one that closed before a URL was fetched counts as a doubling.
 */

export const TIME_SLICE_MS = 30_000;

export const RANKS_PER_LEVEL = 64;
const MAX_DOUBLINGS = 32;
const MAX_RANK = 2 ** 17 - 1;

/** A queue position is `rank * POSITIONS_PER_RANK + sequence`. Rank 0 is the front. */
export const POSITIONS_PER_RANK = 2 ** 36;

/** A retry's queue position is its due time minus this, so retries sort apart from the rest, soonest first. */
export const RETRY_OFFSET = 2 ** 50;

const doublings = (priority: number): number => Math.max(-MAX_DOUBLINGS, Math.min(MAX_DOUBLINGS, Math.log2(priority)));

/** Lower ranks are fetched first. */
export function rankOf(depth: number, priority: number): number {
  return Math.min(MAX_RANK, 1 + Math.round((MAX_DOUBLINGS + depth - doublings(priority)) * RANKS_PER_LEVEL));
}

/** The hook may return any number. This keeps their order, and takes 1 to 1. */
export const hookFactor = (returned: number): number => (returned >= 0 ? (1 + returned) / 2 : 0.5 / (1 - returned));

/** A sitemap's default priority of 0.5 changes nothing. */
export const sitemapFactor = (priority: number | null): number => 0.5 + (priority ?? 0.5);

/** Sixteen linking hosts double a host's priority. */
export const popularityFactor = (linkingHosts: number): number => 1 + Math.log2(1 + linkingHosts) / Math.log2(17);

export const headStartMs = (priority: number): number => Math.round(doublings(priority) * TIME_SLICE_MS);

/** Reads `--priority` entries. An entry covers its subdomains, and the longest wins. */
export function hostWeights(entries: readonly string[]): (host: string) => number {
  const weights = new Map(entries.map((entry) => [entry.split('=')[0], Number(entry.split('=')[1])]));
  return (host) => {
    for (let name = host; weights.size > 0; name = name.slice(name.indexOf('.') + 1)) {
      const weight = weights.get(name);
      if (weight !== undefined) return weight;
      if (!name.includes('.')) break;
    }
    return 1;
  };
}
