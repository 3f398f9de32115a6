import type { Settings } from '../core/settings/settings.ts';

/**
 * A change shortens a page's interval, and a visit that finds none lengthens it.
 * Fetches in proportion to the rate of change lose to a uniform interval, because the fastest pages are stale again at
 * once. So each further change in a row counts for less. bench/freshness.mjs measures these constants.
 */

/** Changes draw an interval towards this share of --revisit. */
const SHORTEST_SHARE = 0.25;
/** How much of the way there, on a log scale, the first change in a row goes. */
const PULL = 0.6;
/** The share that an unchanged visit adds. */
const GROWTH = 0.1;
/** A visit far off its time, as in a forced recrawl, says less, but never less than this. */
const LEAST_EVIDENCE = 0.25;
/** A sitemap is how changes to many pages are learned, so it is read this many times in one --revisit. */
const SITEMAP_READS = 7;

type RevisitSettings = Pick<Settings, 'revisit' | 'minRevisit' | 'maxRevisit'>;

interface Observation {
  changed: boolean;
  /** Since the visit before. */
  elapsedMs: number;
}

interface RevisitPlan {
  /** Stored with the URL, and given back at its next visit. */
  state: string | null;
  intervalMs: number;
}

/** The interval as a share of --revisit, and how many visits in a row have found a change. */
type History = [share: number, run: number];

const clamp = (value: number, least: number, most: number): number => Math.min(most, Math.max(least, value));

const bounded = (ms: number, { minRevisit, maxRevisit }: RevisitSettings): number =>
  Math.round(clamp(ms, minRevisit, maxRevisit));

/** `lateness` is the time that had passed over the time that was planned. */
function learn([share, run]: History, changed: boolean, lateness: number): History {
  const evidence = clamp(changed ? 1 / lateness : lateness, LEAST_EVIDENCE, 1);
  if (!changed) return [share * (1 + evidence * GROWTH), 0];
  const pull = (evidence * PULL) / (run + 1) ** 2;
  return [share * Math.min(1, SHORTEST_SHARE / share) ** pull, run + 1];
}

/** `observation` is null on a first visit, and when a visit said nothing about change. */
export function planRevisit(
  state: string | null,
  observation: Observation | null,
  priority: number,
  settings: RevisitSettings,
): RevisitPlan {
  const start = bounded(settings.revisit, settings);
  const intervalOf = (share: number): number => bounded((start * share) / Math.sqrt(priority), settings);
  const history: History = state === null ? [1, 0] : JSON.parse(state);
  if (!observation) return { state, intervalMs: intervalOf(history[0]) };
  const lateness = Math.max(0, observation.elapsedMs) / intervalOf(history[0]);
  const [learned, run] = learn(history, observation.changed, lateness);
  // A share that went on past a bound would leave the interval stuck there when the page starts to change at another rate.
  const shareOf = (ms: number): number => (ms * Math.sqrt(priority)) / start;
  const share = clamp(learned, Math.min(1, shareOf(settings.minRevisit)), shareOf(settings.maxRevisit));
  return { state: JSON.stringify([Number(share.toPrecision(6)), run]), intervalMs: intervalOf(share) };
}

export const sitemapIntervalMs = (settings: RevisitSettings): number =>
  bounded(settings.revisit / SITEMAP_READS, settings);
