// Decides whether a crawl is measured. The OpenTelemetry packages are loaded only if it is.
import type { Contributions, CrawlContext } from '../../feature-support/context.ts';
import { isExported } from './environment.ts';
import type { openTelemetry } from './open.ts';

const watched = new WeakSet<CrawlContext>();
const opened = new WeakMap<CrawlContext, ReturnType<typeof openTelemetry>>();

/** Whether `watchMetrics` was called on this crawl. */
export const isWatched = (context: CrawlContext): boolean => watched.has(context);

/** One for each open crawl, so that counters run on from one run to the next. It ends when the crawl is closed. */
export function telemetryOf(context: CrawlContext): ReturnType<typeof openTelemetry> {
  const known = opened.get(context);
  if (known) return known;
  const opening = import('./open.ts').then((module) => module.openTelemetry(context));
  opened.set(context, opening);
  opening.catch(() => opened.delete(context));
  return opening;
}

export function watchMetrics(context: CrawlContext): () => Promise<string> {
  watched.add(context);
  // A collector gets the store's figures whether or not anyone scrapes. A failure shows at the first scrape.
  if (isExported('METRICS')) void telemetryOf(context);
  return async () => (await telemetryOf(context)).prometheusText();
}

export const startJob: Required<Contributions>['job'] = async (context, { fetchingEnded }) => {
  const isScraped = context.explicitSettings.metricsPort !== undefined || isWatched(context);
  if (!isScraped && !isExported('METRICS') && !isExported('TRACES')) return null;
  return (await telemetryOf(context)).watchRun(fetchingEnded);
};
