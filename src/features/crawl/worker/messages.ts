import type { ErrorCode } from '../../../core/errors.ts';
import type { Notice } from '../../../core/notice.ts';
import type { WorkResult } from '../../../engine/worker/work.ts';
import type { CrawlOptions } from '../../../feature-support/options.ts';
import type { Measured } from '../../telemetry/relay.ts';
import type { WorkOptions } from '../types.ts';

/** Options travel this way and not as arguments, where other users could read their secrets. */
export type ToWorker =
  { start: { crawl: CrawlOptions; options: WorkOptions; runId: string; isMeasured: boolean } } | { stop: true };

export type FromWorker =
  | { notice: Notice }
  | { measured: Measured }
  | { result: WorkResult }
  | { failure: { code: ErrorCode | null; message: string } };
