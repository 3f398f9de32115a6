import { Redis } from 'ioredis';
import { messageOf, TreadlightError } from '../../core/errors.ts';
import { connectionOptions } from '../../core/redis-url.ts';

const TIMEOUT_MS = 10_000;
/** Errors that may clear by themselves, so they count as an outage. */
const TRANSIENT = /^(LOADING|BUSY|READONLY|MASTERDOWN|TRYAGAIN|OOM|NOREPLICAS)\b/;

/** Connects on first use, and again after a failure. */
export function openRedisStream(url: string, key: string, ca?: string | Buffer) {
  const options = connectionOptions(url, ca);
  const label = `redis://${options.host}:${options.port}/${options.db}`;
  let client: Redis | undefined;

  function close(): void {
    client?.disconnect();
    client = undefined;
  }

  function explain(cause: unknown): TreadlightError {
    if (cause instanceof TreadlightError) return cause;
    const why = messageOf(cause);
    if (/unknown command .X(LEN|ADD)/i.test(why)) {
      return new TreadlightError('store-unusable', `${label} has no streams. Use Redis 6.2 or later, or Valkey.`);
    }
    if (cause instanceof Error && cause.name === 'ReplyError' && !TRANSIENT.test(why)) {
      return new TreadlightError('store-unusable', `${label} refused the feed (${why}). Check --to and --stream.`);
    }
    return new TreadlightError('store-unavailable', `${label} is not serving (${why}). Check that it is up.`);
  }

  async function connect(): Promise<Redis> {
    const limits = { connectTimeout: TIMEOUT_MS, commandTimeout: TIMEOUT_MS, maxRetriesPerRequest: 0 };
    const redis = new Redis({
      ...options,
      ...limits,
      lazyConnect: true,
      retryStrategy: null,
      enableOfflineQueue: false,
    });
    client = redis;
    // The cause comes as an event, and so does a refused database number, after which ioredis would use database 0.
    let failure: unknown;
    redis.on('error', (error) => {
      failure ??= error;
    });
    await redis.connect().catch((error) => {
      failure ??= error;
    });
    if (failure) throw failure;
    return redis;
  }

  async function use(work: (redis: Redis) => Promise<unknown>): Promise<void> {
    try {
      await work(client?.status === 'ready' ? client : await connect());
    } catch (error) {
      close();
      throw explain(error);
    }
  }

  return {
    /** Where it is, without a password. */
    label,
    /** Fails unless entries can be added. */
    check: () => use((redis) => redis.xlen(key)),
    /** Each entry is names and values in turn. They are added together or not at all. */
    add: (entries: readonly string[][]) =>
      use(async (redis) => {
        const batch = redis.multi();
        for (const fields of entries) batch.xadd(key, '*', ...fields);
        const replies = await batch.exec().catch((error: Error & { previousErrors?: Error[] }) => {
          throw error.previousErrors?.[0] ?? error;
        });
        for (const [error] of replies ?? []) if (error) throw error;
      }),
    close,
  };
}
