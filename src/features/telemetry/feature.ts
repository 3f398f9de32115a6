import type { CrawlContext } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import { isExported } from './environment.ts';
import type { Telemetry } from './open.ts';

export const METRICS_CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

const watched = new WeakSet<CrawlContext>();
const opened = new WeakMap<CrawlContext, Promise<Telemetry>>();

export const isWatched = (context: CrawlContext): boolean => watched.has(context);

/** One for each open crawl, so that counters run on from one run to the next. It ends when the crawl is closed. */
export function telemetryOf(context: CrawlContext): Promise<Telemetry> {
  const known = opened.get(context);
  if (known) return known;
  const opening = import('./open.ts').then(({ openTelemetry }) => openTelemetry(context, METRICS_CONTENT_TYPE));
  opened.set(context, opening);
  opening.catch(() => opened.delete(context));
  return opening;
}

/** The result renders the crawl's metrics for Prometheus. Work that starts in this process from now on is measured too. */
export function watchMetrics(context: CrawlContext): () => Promise<string> {
  watched.add(context);
  // A collector gets the store's figures whether or not anyone scrapes. A failure shows at the first scrape.
  if (isExported('METRICS')) void telemetryOf(context);
  return async () => (await telemetryOf(context)).prometheusText();
}

export interface TelemetryApi {
  /** The result renders the crawl's metrics for Prometheus. From this call on, work in this process is measured too. */
  watchMetrics(): Promise<() => Promise<string>>;
}

function api(context: CrawlContext): TelemetryApi {
  return { watchMetrics: async () => watchMetrics(context) };
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends TelemetryApi {}
}

export const telemetry: Feature<TelemetryApi> = {
  api,
  routes: () => import('./routes.ts'),
  job: async (context, run) => (await import('./job.ts')).startJob(context, run),
};
