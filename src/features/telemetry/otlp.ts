import type { PushMetricExporter } from '@opentelemetry/sdk-metrics';
import type { SpanExporter } from '@opentelemetry/sdk-trace-base';
import { codeOf, messageOf } from '../../core/errors.ts';
import type { Notify } from '../../core/notice.ts';
import { maskPasswords } from '../../core/settings/secrets.ts';
import { isExported, otlpVariable, type Signal } from './environment.ts';

/** An export under way keeps a program alive, so it gets less than the standard ten seconds. */
const DEFAULT_TIMEOUT_MS = 3000;
const PROTOCOLS = ['http/protobuf', 'http/json'];

interface Exporter {
  export(items: never, done: (result: { code: number; error?: Error }) => void): void;
}

type Load<T> = (isJson: boolean, config: { timeoutMillis?: number }) => Promise<T>;

/** The SDK does not report failed exports. This warns once for each streak of them. */
function reportFailures(exporter: Exporter, warn: (problem: string) => void): void {
  const send = exporter.export.bind(exporter);
  let isFailing = false;
  exporter.export = (items, done) =>
    send(items, (result) => {
      const cause = result.error ? messageOf(result.error) || codeOf(result.error) : 'no answer';
      if (result.code !== 0 && !isFailing) warn(`${maskPasswords(cause)}. Check OTEL_EXPORTER_OTLP_ENDPOINT`);
      isFailing = result.code !== 0;
      done(result);
    });
}

async function open<T extends Exporter>(signal: Signal, notify: Notify, load: Load<T>): Promise<T | null> {
  if (!isExported(signal)) return null;
  const warn = (problem: string): null => {
    const message = `Cannot export ${signal.toLowerCase()}: ${problem}. The crawl goes on.`;
    notify({ level: 'warning', code: 'telemetry-unsent', message });
    return null;
  };
  const protocol = otlpVariable(signal, 'PROTOCOL') ?? 'http/protobuf';
  if (!PROTOCOLS.includes(protocol))
    return warn(`OTEL_EXPORTER_OTLP_PROTOCOL takes ${PROTOCOLS.join(' or ')}, not ${protocol}`);
  const endpoint = otlpVariable(signal, 'ENDPOINT');
  // The SDK would send to its default address instead.
  if (endpoint !== undefined && !(/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint))) {
    return warn('OTEL_EXPORTER_OTLP_ENDPOINT takes a URL such as http://collector:4318');
  }
  const config = otlpVariable(signal, 'TIMEOUT') ? {} : { timeoutMillis: DEFAULT_TIMEOUT_MS };
  const exporter = await load(protocol === 'http/json', config);
  reportFailures(exporter, warn);
  return exporter;
}

export const openMetricExporter = (notify: Notify): Promise<PushMetricExporter | null> =>
  open('METRICS', notify, async (isJson, config) => {
    const { OTLPMetricExporter } = isJson
      ? await import('@opentelemetry/exporter-metrics-otlp-http')
      : await import('@opentelemetry/exporter-metrics-otlp-proto');
    return new OTLPMetricExporter(config);
  });

export const openSpanExporter = (notify: Notify): Promise<SpanExporter | null> =>
  open('TRACES', notify, async (isJson, config) => {
    const { OTLPTraceExporter } = isJson
      ? await import('@opentelemetry/exporter-trace-otlp-http')
      : await import('@opentelemetry/exporter-trace-otlp-proto');
    return new OTLPTraceExporter(config);
  });
