import { once } from 'node:events';
import type { Server } from 'node:http';
import type { Clock } from '../../core/clock.ts';
import { withDefaults } from '../../core/settings/settings.ts';
import type { WorkerObserver } from '../../engine/worker/deps.ts';
import type { BackgroundJob } from '../../feature-support/background-job.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { readFigures } from './figures.ts';
import { serveMetrics } from './metrics-server.ts';
import { openProviders } from './providers.ts';
import { observeStore, type StoreFigures } from './store-gauges.ts';
import { measureWorker, type WorkerMeter } from './worker-metrics.ts';

const STORE_TIMEOUT_MS = 2000;
/** All that telemetry can add to the time that closing takes. */
const LAST_EXPORT_MS = 1500;

export interface Telemetry {
  prometheusText(): Promise<string>;
  watchRun(fetchingEnded: AbortSignal): Promise<BackgroundJob>;
  ofWorkerProcesses(): WorkerMeter;
}

const aborted = async (signal: AbortSignal): Promise<void> => void (signal.aborted || (await once(signal, 'abort')));

/** Null when `work` fails, or takes longer than `ms`. */
function within<T>(clock: Clock, ms: number, work: Promise<T>): Promise<T | null> {
  return new Promise((resolve) => {
    const cancel = clock.after(ms, () => resolve(null));
    work.then(resolve, () => resolve(null)).finally(cancel);
  });
}

/** Collections share a read that is under way, so that none pile up on a store that hangs. */
function figureReader(context: CrawlContext): () => Promise<StoreFigures | null> {
  let reading: Promise<StoreFigures> | undefined;
  return () => {
    reading ??= context
      .database()
      .then(readFigures)
      .finally(() => {
        reading = undefined;
      });
    return within(context.clock, STORE_TIMEOUT_MS, reading);
  };
}

const together = (observers: WorkerObserver[]): WorkerObserver => ({
  requested(attempt) {
    for (const each of observers) each.requested?.(attempt);
  },
  committed(commit) {
    for (const each of observers) each.committed?.(commit);
  },
  leaseLost() {
    for (const each of observers) each.leaseLost?.();
  },
});

export async function openTelemetry(context: CrawlContext, contentType: string): Promise<Telemetry> {
  const { clock, notify, closing } = context;
  const { meter, scrapeOnlyMeter, traces, prometheusText, shutdown } = await openProviders(clock, notify);
  observeStore(meter, figureReader(context));
  let server: Server | undefined;
  let observer: WorkerObserver | undefined;
  let runsEnded: Promise<unknown> = Promise.resolve();

  async function listen(): Promise<void> {
    const { metricsHost: host, metricsPort: port, workers: ports } = withDefaults(context.explicitSettings);
    if (port === null || server) return;
    const serving = await serveMetrics({ host, port, ports }, contentType, prometheusText);
    server = serving.server;
    notify({ level: 'info', code: 'metrics-served', message: `Metrics are at ${serving.url}` });
  }

  async function end(): Promise<void> {
    await runsEnded;
    server?.close().closeAllConnections();
    if (await within(clock, LAST_EXPORT_MS, shutdown())) return;
    const message = 'The collector did not take the last telemetry in time. Check OTEL_EXPORTER_OTLP_ENDPOINT.';
    notify({ level: 'warning', code: 'telemetry-unsent', message });
  }

  void context.finishBeforeClose(aborted(closing).then(end));
  return {
    prometheusText,
    ofWorkerProcesses: () => measureWorker(scrapeOnlyMeter),
    async watchRun(fetchingEnded) {
      await listen();
      observer ??= together([measureWorker(meter), ...(traces ? [traces] : [])]);
      return {
        observer,
        async run() {
          runsEnded = Promise.all([runsEnded, aborted(fetchingEnded)]);
        },
      };
    },
  };
}
