// The side of a worker process that `workers` starts; processes.ts is the parent's side.
import { type ErrorCode, messageOf, TreadlightError } from '../../../core/errors.ts';
import type { Notice } from '../../../core/notice.ts';
import { tuneV8 } from '../../../core/tune-v8.ts';
import type { WorkResult } from '../../../engine/worker/work.ts';
import type { CrawlContext } from '../../../feature-support/context.ts';
import type { CrawlOptions } from '../../../feature-support/options.ts';
import { type Measured, measuredBy } from '../../telemetry/index.ts';
import type { WorkOptions } from '../types.ts';
import { runWorker } from './run-worker.ts';

/** Options are sent as a message, since other users could read secrets in the arguments. */
export type ToWorker =
  { start: { crawl: CrawlOptions; options: WorkOptions; runId: string; isMeasured: boolean } } | { stop: true };

export type FromWorker =
  | { notice: Notice }
  | { measured: Measured }
  | { result: WorkResult }
  | { failure: { code: ErrorCode | null; message: string } };

const send = (message: FromWorker): Promise<unknown> =>
  new Promise((resolve) => (process.connected ? process.send?.(message, undefined, {}, resolve) : resolve(null)));

export function runAsChild(openContext: (options: CrawlOptions) => CrawlContext): void {
  tuneV8();
  const stop = new AbortController();
  for (const event of ['SIGINT', 'SIGTERM', 'disconnect']) process.on(event, () => stop.abort());
  process.on('message', async (message: ToWorker) => {
    if ('stop' in message) return stop.abort();
    const { crawl, options, runId, isMeasured } = message.start;
    const context = openContext({ ...crawl, onNotice: (notice) => void send({ notice }) });
    context.settingsAreStored = true;
    const observer = isMeasured ? measuredBy((measured) => void send({ measured })) : undefined;
    const ending = await runWorker(context, { runId, options, signal: stop.signal, observer }).then(
      (result) => ({ result }),
      (error: unknown) => ({
        failure: { code: error instanceof TreadlightError ? error.code : null, message: messageOf(error) },
      }),
    );
    await context.close();
    await send(ending);
    process.exit();
  });
}
