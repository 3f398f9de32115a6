import type { Database, Sql } from '../../store/database.ts';
import type { DeadLetter, FilePosition } from './dead-letters.ts';
import type { MediaQueue } from './status.ts';

export type { Progress } from '../../store/read/counts.ts';
export { findingLines, outcomeLines } from './commands/status-lines.ts';
export {
  type DelayInForce,
  deferralOf,
  delayReader,
  pauseOf,
  readHostRow,
  readyAtOf,
} from './host-rows.ts';
export { hasWorkers } from './hosts.ts';
export { knownPage } from './known-page.ts';
export { markdownApart } from './markdown-apart.ts';
export { type SeedOutcome, seedOutcomes } from './seed-outcomes.ts';
export type { Status } from './status.ts';
export { filterUrls, rowsOf } from './url-checks.ts';
export type { DeadLetter, FilePosition, MediaQueue };

/** A feature's queue of downloaded files to process, for `status` and `dead`. Without one, its counts are zero. */
export interface ProcessingQueue {
  count(sql: Sql): Promise<MediaQueue>;
  deadLetters(
    sql: Sql,
    isWanted: (url: string) => boolean,
    after?: FilePosition,
  ): AsyncIterable<[DeadLetter, FilePosition]>;
  /** Resolves to the number of URLs that were queued again. */
  retry(db: Database, isWanted: (url: string) => boolean): Promise<number>;
}

declare module '../../feature-support/context.ts' {
  interface Contributions {
    processingQueue?(): Promise<ProcessingQueue>;
  }
}
