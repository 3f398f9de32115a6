import type { Feature } from '../../feature-support/feature.ts';

export interface TelemetryApi {
  /** The result renders the crawl's metrics for Prometheus. From this call on, work in this process is measured too. */
  watchMetrics(): Promise<() => Promise<string>>;
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends TelemetryApi {}
}

export const telemetry: Feature<TelemetryApi> = {
  api: (context) => ({ watchMetrics: async () => (await import('./watch.ts')).watchMetrics(context) }),
  routes: () => import('./routes.ts'),
  job: async (context, run) => (await import('./watch.ts')).startJob(context, run),
};
