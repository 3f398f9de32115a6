import { once } from 'node:events';
import type { Server } from 'node:http';
import { within } from '../../core/clock.ts';
import type { WorkerObserver } from '../../engine/worker/deps.ts';
import type { BackgroundJob } from '../../feature-support/background-job.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { serveMetrics } from './metrics-server.ts';
import { openProviders } from './providers.ts';
import { observeStore } from './store-gauges.ts';
import { measureWorker } from './worker-metrics.ts';

/** All that telemetry can add to the time that closing takes. */
const LAST_EXPORT_MS = 1500;

const aborted = async (signal: AbortSignal): Promise<void> => void (signal.aborted || (await once(signal, 'abort')));

export async function openTelemetry(context: CrawlContext) {
  const { clock, notify, closing } = context;
  const { meter, scrapeOnlyMeter, traces, prometheusText, shutdown } = await openProviders(clock, notify);
  observeStore(meter, context);
  let server: Server | undefined;
  let observer: WorkerObserver[] | undefined;
  let runsEnded: Promise<unknown> = Promise.resolve();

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
    async watchRun(fetchingEnded: AbortSignal): Promise<BackgroundJob> {
      server ??= await serveMetrics(context, prometheusText);
      observer ??= [measureWorker(meter), ...(traces ? [traces] : [])];
      return {
        observer,
        async run() {
          runsEnded = Promise.all([runsEnded, aborted(fetchingEnded)]);
        },
      };
    },
  };
}
