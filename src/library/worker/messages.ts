import type { WorkResult } from '../../engine/worker/work.ts';
import type { ErrorCode } from '../../model/errors.ts';
import type { Notice } from '../../model/notice.ts';
import type { WorkOptions } from '../crawling/types.ts';
import type { CrawlOptions } from '../options.ts';
import type { Measured } from '../telemetry/relay.ts';

/** Options travel this way and not as arguments, where other users could read their secrets. */
export type ToWorker =
  { start: { crawl: CrawlOptions; options: WorkOptions; runId: string; isMeasured: boolean } } | { stop: true };

export type FromWorker =
  | { notice: Notice }
  | { measured: Measured }
  | { result: WorkResult }
  | { failure: { code: ErrorCode | null; message: string } };
