import { randomBytes } from 'node:crypto';
import { sleep, systemClock } from '../../../core/clock.ts';
import { messageOf } from '../../../core/errors.ts';
import { connectionOptions } from '../../../core/redis-url.ts';
import type { SharedCache } from '../../shared-cache.ts';
import { createMemoryCache } from '../memory-cache.ts';

export interface RedisCacheOptions {
  /** Starts every key, so that crawls can share a server. */
  prefix: string;
  /** PEM text, for a rediss:// server with a private authority. */
  ca?: string | Buffer;
  /** Called once, the first time that Redis fails or is found emptied. */
  warn(message: string): void;
}

/** SMISMEMBER, and SET with GET, came with 6.2. */
const TOO_OLD = /^redis_version:((?:[0-5]\.\d+|6\.[01])\.\d+)/m;

const TIMEOUT_MS = 2000;
const KEYS_A_COMMAND = 1000;
const MARKER_CHECK_MS = 2000;
const MARKER_LIFETIME_MS = 60_000;

/** One script, so that no set is left without a time to live. */
const MARK_SEEN = `
redis.call('SADD', KEYS[1], unpack(ARGV, 2))
redis.call('PEXPIRE', KEYS[1], ARGV[1])`;

/** An address's slots are a sorted set, scored by when each expires on Redis's own clock. Taking one again renews it. */
const TAKE_SLOT = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local limit, ttl = tonumber(ARGV[2]), tonumber(ARGV[3])
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
if not redis.call('ZSCORE', KEYS[1], ARGV[1]) and redis.call('ZCARD', KEYS[1]) >= limit then return 0 end
redis.call('ZADD', KEYS[1], now + ttl, ARGV[1])
if redis.call('PTTL', KEYS[1]) < ttl then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end
return 1`;

/** Rejects only for a malformed URL. Whenever Redis is unavailable, this answers as the memory cache does. */
export async function openRedisCache(url: string, options: RedisCacheOptions): Promise<SharedCache> {
  const server = connectionOptions(url, options.ca);
  const { Redis } = await import('ioredis');
  const redis = new Redis({
    ...server,
    protocol: 2,
    lazyConnect: true,
    enableAutoPipelining: true,
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    connectTimeout: TIMEOUT_MS,
    commandTimeout: TIMEOUT_MS,
    // This drops the connection to a frozen server, so later calls do not each wait for it.
    socketTimeout: TIMEOUT_MS,
    disconnectTimeout: 0,
    retryStrategy: (tries) => Math.min(tries * 100, 1000),
    reconnectOnError: (error) => error.message.startsWith('READONLY'),
  });
  const local = createMemoryCache();
  const workerTag = randomBytes(9).toString('base64url');
  let slotsTaken = 0;
  let silenced = false;
  let closed = false;
  let recentEnough = Promise.resolve(true);
  let markedAt = Number.NEGATIVE_INFINITY;

  const keyOf = (kind: string, name: string): string => `${options.prefix}:${kind}:${name}`;
  const marker = keyOf('worker', workerTag);

  function sayOnce(news: string): void {
    if (!silenced) options.warn(`Redis at ${server.host}:${server.port} ${news}`);
    silenced = true;
  }

  function warnOnce(error: unknown): void {
    const cause = server.password ? messageOf(error).replaceAll(server.password, '***') : messageOf(error);
    sayOnce(`cannot be used (${cause}). The crawl goes on without it, and uses it again when it is back.`);
  }

  /** An emptied server gives no error. A key of this worker's own, which has gone, is how it shows. */
  async function checkMarker(): Promise<void> {
    if (silenced) return;
    const age = Date.now() - markedAt;
    markedAt = Date.now();
    const found = await redis.set(marker, '1', 'PX', MARKER_LIFETIME_MS, 'GET');
    if (found === null && age < MARKER_LIFETIME_MS / 2) {
      sayOnce('has been emptied. Nothing is lost: the crawl goes on, and fills it again.');
    }
  }

  /** A server that will not give its version is assumed to be new enough. */
  async function checkVersion(): Promise<boolean> {
    const [, version] = TOO_OLD.exec(await redis.info('server').catch(() => '')) ?? [];
    if (version) sayOnce(`is version ${version}, and must be 6.2 or later. The crawl goes on without it.`);
    return !version;
  }

  /** Null if Redis does not answer. */
  async function ask<T>(command: () => Promise<T>): Promise<T | null> {
    try {
      if (redis.status === 'ready') return (await recentEnough) ? await command() : null;
      warnOnce('not connected');
    } catch (error) {
      warnOnce(error);
    }
    return null;
  }

  redis.on('error', warnOnce);
  redis.on('ready', () => {
    recentEnough = checkVersion();
  });
  // A server that is loading its data may take minutes to be ready, and the crawl does not wait for it.
  const waited = new AbortController();
  await Promise.race([redis.connect().catch(warnOnce), sleep(systemClock, 2 * TIMEOUT_MS, waited.signal)]);
  waited.abort();
  await ask(checkMarker);
  const watching = setInterval(() => void ask(checkMarker), MARKER_CHECK_MS).unref();

  return {
    getRobots: (origin) => ask(() => redis.get(keyOf('robots', origin))),
    async setRobots(origin, json, ttlMs) {
      await ask(() => redis.set(keyOf('robots', origin), json, 'PX', wholeMs(ttlMs)));
    },
    async seen(set, keys) {
      const answers = await ask(() =>
        Promise.all(inGroups(keys).map((group) => redis.smismember(keyOf('seen', set), ...group))),
      );
      return answers ? answers.flat().map((answer) => answer === 1) : local.seen(set, keys);
    },
    async markSeen(set, keys, ttlMs) {
      const key = keyOf('seen', set);
      await ask(() =>
        Promise.all(inGroups(keys).map((group) => redis.eval(MARK_SEEN, 1, key, wholeMs(ttlMs), ...group))),
      );
    },
    async tryAcquireAddress(address, limit, ttlMs) {
      // Counting here too keeps this worker within the limit when Redis is lost or emptied.
      const freeLocally = await local.tryAcquireAddress(address, limit, ttlMs);
      if (!freeLocally) return null;
      const key = keyOf('address', address);
      const slot = `${workerTag}:${slotsTaken++}`;
      const take = (): Promise<unknown> => ask(() => redis.eval(TAKE_SLOT, 1, key, slot, limit, wholeMs(ttlMs)));
      if ((await take()) === 0) {
        freeLocally();
        return null;
      }
      const renewing = setInterval(() => void (closed ? clearInterval(renewing) : take()), ttlMs / 3).unref();
      return () => {
        clearInterval(renewing);
        freeLocally();
        void ask(() => redis.zrem(key, slot));
      };
    },
    async close() {
      closed = true;
      clearInterval(watching);
      await ask(checkMarker);
      silenced = true;
      // Queued behind the slots just freed, so its answer shows that they have arrived.
      await ask(() => redis.del(marker));
      redis.disconnect();
    },
  };
}

function wholeMs(ms: number): number {
  return Math.max(1, Math.ceil(ms));
}

function inGroups(keys: readonly string[]): string[][] {
  const groups: string[][] = [];
  for (let at = 0; at < keys.length; at += KEYS_A_COMMAND) groups.push(keys.slice(at, at + KEYS_A_COMMAND));
  return groups;
}
