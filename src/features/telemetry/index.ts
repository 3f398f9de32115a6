import type { Sql } from '../../store/database.ts';

export { type Measured, measuredBy, measureWorkers } from './relay.ts';

declare module '../../feature-support/context.ts' {
  interface Contributions {
    /** Figures of the whole crawl, which are read from the store at each collection of metrics. */
    gauges?: {
      /** A description for each name. The metric is `treadlight_` and that name. */
      help: Record<string, string>;
      /** A value for each name. Its time must not grow with the crawl. `now` is the database's clock. */
      read(sql: Sql, now: number): Promise<Record<string, number>>;
    };
  }
}
