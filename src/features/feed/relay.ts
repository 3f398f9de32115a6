import { invalidUsage } from '../../core/errors.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { outageRetry } from './outage.ts';
import { readFeed } from './reader.ts';
import { openRedisStream } from './redis-stream.ts';
import type { FeedApi, FeedChange, RelayOptions } from './types.ts';

const DEFAULT_STREAM = 'treadlight:feed';
const BATCH_ENTRIES = 500;
const BATCH_CHARACTERS = 4 * 1024 * 1024;

export async function relay(context: CrawlContext, options: RelayOptions): ReturnType<FeedApi['relayFeed']> {
  const { stream = DEFAULT_STREAM } = options;
  if (typeof stream !== 'string' || !/^\P{Cc}{1,200}$/u.test(stream)) {
    throw invalidUsage('--stream takes a key of one line and at most 200 characters.');
  }
  const ca = /^rediss:/i.test(options.to) ? (await context.rules()).ca : null;
  const redis = openRedisStream(options.to, stream, ca ?? undefined);
  const { consumer = `${redis.label}/${stream}` } = options;
  const { retry } = outageRetry(context, options);
  let entries: string[][] = [];
  let characters = 0;
  let last: FeedChange | undefined;
  let relayed = 0;

  async function flush(): Promise<void> {
    if (entries.length === 0) return;
    await retry(() => redis.add(entries));
    relayed += entries.length;
    [entries, characters] = [[], 0];
    await last?.ack();
  }

  try {
    await redis.check();
    for await (const change of readFeed(context, { ...options, consumer, onCaughtUp: flush })) {
      const json = JSON.stringify(change);
      entries.push(['change', change.change, 'cursor', String(change.cursor), 'url', change.url, 'json', json]);
      characters += json.length;
      last = change;
      if (entries.length >= BATCH_ENTRIES || characters >= BATCH_CHARACTERS) await flush();
    }
    return { relayed, stream, consumer };
  } finally {
    redis.close();
  }
}
