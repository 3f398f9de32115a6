import { randomBytes } from 'node:crypto';
import { sleep, systemClock } from '../../model/clock.ts';
import { messageOf } from '../../model/errors.ts';
import { createMemoryCache } from '../memory-cache.ts';
import type { SharedCache } from '../shared-cache.ts';
import { connectionOptions } from './connection.ts';

export interface RedisCacheOptions {
  /** Starts every key, so that crawls can share a server. */
  prefix: string;
  /** PEM text, for a rediss:// server with a private authority. */
  ca?: string | Buffer;
  /** Called once, the first time that Redis fails. */
  warn(message: string): void;
}

const TIMEOUT_MS = 2000;
const KEYS_A_COMMAND = 1000;

/** One script, so that no set is left without a time to live. */
const MARK_SEEN = `
redis.call('SADD', KEYS[1], unpack(ARGV, 2))
redis.call('PEXPIRE', KEYS[1], ARGV[1])`;

/** An address's slots are a sorted set, scored by when each expires on Redis's own clock. */
const TAKE_SLOT = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local limit, ttl = tonumber(ARGV[2]), tonumber(ARGV[3])
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
if redis.call('ZCARD', KEYS[1]) >= limit then return 0 end
redis.call('ZADD', KEYS[1], now + ttl, ARGV[1])
if redis.call('PTTL', KEYS[1]) < ttl then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end
return 1`;

/** Rejects only for a malformed URL. Whenever Redis is away, this answers as the memory cache does. */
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

  function warnOnce(error: unknown): void {
    if (silenced) return;
    silenced = true;
    const cause = server.password ? messageOf(error).replaceAll(server.password, '***') : messageOf(error);
    const effect = 'The crawl goes on without it, and uses it again when it is back.';
    options.warn(`Redis at ${server.host}:${server.port} cannot be used (${cause}). ${effect}`);
  }

  /** Null if Redis does not answer. */
  async function ask<T>(command: () => Promise<T>): Promise<T | null> {
    try {
      if (redis.status === 'ready') return await command();
      warnOnce('not connected');
    } catch (error) {
      warnOnce(error);
    }
    return null;
  }

  const keyOf = (kind: string, name: string): string => `${options.prefix}:${kind}:${name}`;

  redis.on('error', warnOnce);
  // A server that is loading its data may take minutes to be ready, and the crawl does not wait for it.
  const waited = new AbortController();
  await Promise.race([redis.connect().catch(warnOnce), sleep(systemClock, 2 * TIMEOUT_MS, waited.signal)]);
  waited.abort();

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
      if ((await ask(() => redis.eval(TAKE_SLOT, 1, key, slot, limit, wholeMs(ttlMs)))) === 0) {
        freeLocally();
        return null;
      }
      return () => {
        freeLocally();
        void ask(() => redis.zrem(key, slot));
      };
    },
    async close() {
      silenced = true;
      // Queued behind the slots just freed, so its answer shows that they have arrived.
      await ask(() => redis.echo(''));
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
