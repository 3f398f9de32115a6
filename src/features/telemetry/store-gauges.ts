import type { Meter, ObservableGauge } from '@opentelemetry/api';
import type { Outcome } from '../../core/record.ts';

/** Each is exported as `treadlight_` and its name. */
// biome-ignore format: a table
const GAUGES = {
  paused: 'Whether the crawl is paused.',
  workers: 'Workers whose lease holds.',
  request_rate: 'Requests a second, over all workers.',
  queue_depth: 'URLs that are queued.',
  queue_age_seconds: 'How long the host that has been due the longest has waited for a worker.',
  media_backlog: 'Media files that wait for their renditions.',
  media_lag_seconds: 'How long the oldest of those media files has waited.',
  index_backlog: 'Changes that the search index lacks.',
  index_lag_seconds: 'The age of the oldest change that the search index lacks.',
  cycle_age_seconds: 'How long the open cycle has run; 0 when none is open.',
  cycle_deadline_timestamp_seconds: 'The deadline of the open cycle; 0 when it has none.',
  cycle_deadline_missed: 'Whether the last cycle to reach its end or its deadline missed that deadline.',
  cycle_completed_timestamp_seconds: 'When a cycle last completed; 0 when none has.',
};

export type GaugeName = keyof typeof GAUGES;

export interface StoreFigures {
  gauges: Record<GaugeName, number>;
  urls: Record<Outcome, number>;
}

/** Reports what the store knows of the whole crawl. `read` resolves to null while the store gives no answer. */
export function observeStore(meter: Meter, read: () => Promise<StoreFigures | null>): void {
  const gauge = (name: string, description: string): ObservableGauge =>
    meter.createObservableGauge(`treadlight_${name}`, { description });
  const up = gauge('store_up', 'Whether the store answered.');
  const urls = gauge('urls', 'Known URLs, by their latest outcome.');
  const gauges = new Map(Object.entries(GAUGES).map(([name, help]) => [name as GaugeName, gauge(name, help)]));
  meter.addBatchObservableCallback(
    async (result) => {
      const figures = await read();
      result.observe(up, figures ? 1 : 0);
      if (!figures) return;
      for (const [outcome, count] of Object.entries(figures.urls)) result.observe(urls, count, { outcome });
      for (const [name, each] of gauges) result.observe(each, figures.gauges[name]);
    },
    [up, urls, ...gauges.values()],
  );
}
