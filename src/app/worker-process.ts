import { messageOf, TreadlightError } from '../core/errors.ts';
import { tuneHeap } from '../core/tune-heap.ts';
import type { FromWorker, ToWorker } from '../features/crawl/worker/messages.ts';
import { runWorker } from '../features/crawl/worker/run-worker.ts';
import { measuredBy } from '../features/telemetry/relay.ts';
import { openContext } from './open-context.ts';

// The entry point of each process that `workers` starts.

tuneHeap();
const stop = new AbortController();

const send = (message: FromWorker): Promise<unknown> =>
  new Promise((resolve) => (process.connected ? process.send?.(message, undefined, {}, resolve) : resolve(null)));

async function run({
  crawl,
  options,
  runId,
  isMeasured,
}: Extract<ToWorker, { start: object }>['start']): Promise<FromWorker> {
  const context = openContext({ ...crawl, onNotice: (notice) => void send({ notice }) });
  context.settingsAreStored = true;
  const observer = isMeasured ? measuredBy((measured) => void send({ measured })) : undefined;
  try {
    return { result: await runWorker(context, { runId, options, signal: stop.signal, observer }) };
  } catch (error) {
    return { failure: { code: error instanceof TreadlightError ? error.code : null, message: messageOf(error) } };
  } finally {
    await context.close();
  }
}

for (const event of ['SIGINT', 'SIGTERM', 'disconnect']) process.on(event, () => stop.abort());

process.on('message', async (message: ToWorker) => {
  if ('stop' in message) return stop.abort();
  await send(await run(message.start));
  process.exit();
});
