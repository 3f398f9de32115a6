import { randomUUID } from 'node:crypto';
import { PrometheusSerializer } from '@opentelemetry/exporter-prometheus';
import {
  defaultResource,
  detectResources,
  envDetector,
  type Resource,
  resourceFromAttributes,
} from '@opentelemetry/resources';
import {
  MeterProvider,
  MetricReader,
  PeriodicExportingMetricReader,
  type PushMetricExporter,
} from '@opentelemetry/sdk-metrics';
import type { SpanExporter } from '@opentelemetry/sdk-trace-base';
import type { Clock } from '../../core/clock.ts';
import type { Notify } from '../../core/notice.ts';
import { VERSION } from '../../core/version.ts';
import { millisecondsIn, variable } from './environment.ts';
import { openMetricExporter, openSpanExporter } from './otlp.ts';
import { traceVisits } from './visit-traces.ts';

const DEFAULT_SAMPLE = 0.01;

class ScrapeReader extends MetricReader {
  protected async onForceFlush(): Promise<void> {}
  protected async onShutdown(): Promise<void> {}
}

function describeProcess(): Resource {
  const own = { 'service.name': 'treadlight', 'service.version': VERSION, 'service.instance.id': randomUUID() };
  return defaultResource()
    .merge(resourceFromAttributes(own))
    .merge(detectResources({ detectors: [envDetector] }));
}

function pushReader(exporter: PushMetricExporter): MetricReader {
  const exportIntervalMillis = millisecondsIn('OTEL_METRIC_EXPORT_INTERVAL', 60_000);
  const exportTimeoutMillis = Math.min(exportIntervalMillis, millisecondsIn('OTEL_METRIC_EXPORT_TIMEOUT', 30_000));
  return new PeriodicExportingMetricReader({ exporter, exportIntervalMillis, exportTimeoutMillis });
}

async function tracerProvider(resource: Resource, exporter: SpanExporter) {
  const { BasicTracerProvider, BatchSpanProcessor, TraceIdRatioBasedSampler } = await import(
    '@opentelemetry/sdk-trace-base'
  );
  const share = Number(variable('OTEL_TRACES_SAMPLER_ARG'));
  const sampler = new TraceIdRatioBasedSampler(share >= 0 ? share : DEFAULT_SAMPLE);
  return new BasicTracerProvider({
    resource,
    spanProcessors: [new BatchSpanProcessor(exporter)],
    ...(variable('OTEL_TRACES_SAMPLER') === undefined && { sampler }),
  });
}

/** Nothing here is registered globally, so a program's own OpenTelemetry is left alone. */
export async function openProviders(clock: Clock, notify: Notify) {
  const resource = describeProcess();
  const [metricExporter, spanExporter] = await Promise.all([openMetricExporter(notify), openSpanExporter(notify)]);
  const [scrapes, scrapesOnly] = [new ScrapeReader(), new ScrapeReader()];
  const meters = new MeterProvider({
    resource,
    readers: metricExporter ? [scrapes, pushReader(metricExporter)] : [scrapes],
  });
  const tracers = spanExporter && (await tracerProvider(resource, spanExporter));
  const [withoutTargetInfo, withoutScopeInfo] = [true, true];
  const serializer = new PrometheusSerializer(undefined, false, undefined, withoutTargetInfo, withoutScopeInfo);
  return {
    meter: meters.getMeter('treadlight', VERSION),
    /** For figures that other processes send to the collector themselves. */
    scrapeOnlyMeter: new MeterProvider({ resource, readers: [scrapesOnly] }).getMeter('treadlight', VERSION),
    traces: tracers && traceVisits(tracers.getTracer('treadlight', VERSION), clock),
    async prometheusText(): Promise<string> {
      const [own, others] = [(await scrapes.collect()).resourceMetrics, (await scrapesOnly.collect()).resourceMetrics];
      return serializer.serialize({ resource, scopeMetrics: [...own.scopeMetrics, ...others.scopeMetrics] });
    },
    /** Sends what is left. It never rejects. */
    shutdown: () => Promise.allSettled([meters.shutdown(), tracers?.shutdown()]),
  };
}
