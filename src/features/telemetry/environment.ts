export type Signal = 'METRICS' | 'TRACES';

export const variable = (name: string): string | undefined => process.env[name]?.trim() || undefined;

/** The signal's own OTLP variable, or else the general one. */
export const otlpVariable = (signal: Signal, name: string): string | undefined =>
  variable(`OTEL_EXPORTER_OTLP_${signal}_${name}`) ?? variable(`OTEL_EXPORTER_OTLP_${name}`);

/** Nothing is sent anywhere unless the variables name an endpoint or the OTLP exporter. */
export function isExported(signal: Signal): boolean {
  if (variable('OTEL_SDK_DISABLED')?.toLowerCase() === 'true') return false;
  const exporters = variable(`OTEL_${signal}_EXPORTER`)
    ?.toLowerCase()
    .split(/\s*,\s*/);
  return exporters ? exporters.includes('otlp') : otlpVariable(signal, 'ENDPOINT') !== undefined;
}

export function millisecondsIn(name: string, fallback: number): number {
  const value = Number(variable(name));
  return value >= 1 && value < 2 ** 31 ? value : fallback;
}
