import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { Redis } from 'ioredis';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startRedis } from '../../scripts/servers.mjs';
import { connectionOptions } from '../../src/core/redis-url.ts';
import { createMemoryCache } from '../../src/store/drivers/memory-cache.ts';
import { openRedisCache } from '../../src/store/drivers/redis/redis-cache.ts';
import { describeWith } from '../support/servers.ts';

const MINUTE = 60_000;
const ADDRESS = '192.0.2.1';
const ORIGIN = 'https://example.com';
const eventually = (read) => expect.poll(read, { timeout: 20_000 });

async function expectSlotsToBeCounted(cache) {
  const take = (address = ADDRESS) => cache.tryAcquireAddress(address, 2, MINUTE);
  const slots = (await Promise.all([take(), take(), take()])).filter(Boolean);
  expect(slots).toHaveLength(2);
  expect(await take('192.0.2.2')).not.toBeNull();
  slots[0]();
  slots[0]();
  expect(await take()).not.toBeNull();
  expect(await take()).toBeNull();
}

async function expectToActAsMemoryCache(cache) {
  await Promise.all([cache.setRobots(ORIGIN, '{}', MINUTE), cache.markSeen('1', ['a'], MINUTE)]);
  expect(await cache.getRobots(ORIGIN)).toBeNull();
  expect(await cache.seen('1', ['a', 'b'])).toEqual([false, false]);
  await expectSlotsToBeCounted(cache);
}

async function open(url, options = {}) {
  const warnings = [];
  const cache = await openRedisCache(url, { prefix: randomUUID(), warn: (text) => warnings.push(text), ...options });
  onTestFinished(cache.close);
  return Object.assign(cache, { warnings });
}

async function keepsRobots(cache) {
  await cache.setRobots(ORIGIN, '{"a":"é"}', MINUTE);
  return (await cache.getRobots(ORIGIN)) === '{"a":"é"}';
}

describe('without Redis', () => {
  test('a URL may name the address family', () => {
    expect(connectionOptions('redis://host/2?family=6')).toMatchObject({ host: 'host', db: 2, family: 6 });
  });

  test('the memory cache only counts slots', () => expectToActAsMemoryCache(createMemoryCache()));

  test.each([
    'localhost:6379',
    'http://:hunter2@host',
    'redis://:hunter2@host/x',
    'redis://:hunter2%@host',
    'redis://host?password=hunter2',
    'redis://:hunter2@host?ssl=true',
    'redis://:hunter2@host?family=5',
  ])('%s is refused without its password', async (url) => {
    const error = await open(url).catch((thrown) => thrown);
    expect(error.code).toBe('invalid-setting');
    expect(error.message).not.toContain('hunter2');
  });
});

describeWith(['redis'], 'the Redis cache', (servers) => {
  async function twoWorkers() {
    const prefix = randomUUID();
    return [await open(servers.redis.url, { prefix }), await open(servers.redis.url, { prefix })];
  }

  async function ownServer(options = {}) {
    const server = await startRedis(options);
    onTestFinished(server.stop);
    return server;
  }

  test('shares robots.txt and seen keys within a prefix', async () => {
    const [one, two] = await twoWorkers();
    const keys = Array.from({ length: 25_000 }, (_, i) => `key ${i}`);
    await one.setRobots(ORIGIN, '{}', MINUTE + 0.5);
    const everyThird = keys.filter((_, i) => i % 3 === 0);
    await one.markSeen('1', everyThird, MINUTE);
    await one.markSeen('1', [], MINUTE);
    expect(await two.getRobots(ORIGIN)).toBe('{}');
    expect(await two.seen('1', keys)).toEqual(keys.map((_, i) => i % 3 === 0));
    expect(await two.seen('1', [])).toEqual([]);
    expect(await two.seen('2', ['key 0'])).toEqual([false]);
    expect(await (await open(servers.redis.url)).getRobots(ORIGIN)).toBeNull();
    expect([...one.warnings, ...two.warnings]).toEqual([]);
  });

  test('everything that it writes expires', async () => {
    const cache = await open(`${servers.redis.url}/3`);
    await cache.setRobots(ORIGIN, '{}', MINUTE);
    await cache.markSeen('1', ['a'], MINUTE);
    await cache.tryAcquireAddress(ADDRESS, 1, MINUTE);
    const redis = new Redis(`${servers.redis.url}/3`);
    const lives = await Promise.all((await redis.keys('*')).map((key) => redis.pttl(key)));
    redis.disconnect();
    expect(lives.map((ms) => ms > 0 && ms <= MINUTE)).toEqual([true, true, true, true]);
  });

  test('counts one worker’s slots', async () => expectSlotsToBeCounted(await open(servers.redis.url)));

  test('limits an address across workers, and frees slots before it closes', async () => {
    const [one, two] = await twoWorkers();
    const slots = await Promise.all([1, 2].map(() => one.tryAcquireAddress(ADDRESS, 2, MINUTE)));
    expect(await two.tryAcquireAddress(ADDRESS, 2, MINUTE)).toBeNull();
    for (const free of slots) free();
    await one.close();
    await expectSlotsToBeCounted(two);
  });

  test('the slot of a dead worker expires, though others keep the address busy', async () => {
    const [dead, alive] = await twoWorkers();
    await alive.tryAcquireAddress(ADDRESS, 2, MINUTE);
    expect(await dead.tryAcquireAddress(ADDRESS, 2, 100)).not.toBeNull();
    await dead.close();
    await eventually(() => alive.tryAcquireAddress(ADDRESS, 2, MINUTE)).not.toBeNull();
  });

  test('a slot is renewed for as long as its request lasts', async () => {
    const cache = await open(`${servers.redis.url}/4`);
    const redis = new Redis(`${servers.redis.url}/4`);
    onTestFinished(() => redis.disconnect());
    await cache.tryAcquireAddress(ADDRESS, 1, 3000);
    const [key] = await redis.keys('*:address:*');
    const expiry = async () => Number((await redis.zrange(key, 0, 0, 'WITHSCORES'))[1]);
    await eventually(expiry).toBeGreaterThan(await expiry());
  });

  test('warns once when it is emptied', async () => {
    const cache = await open(`${servers.redis.url}/5`);
    const redis = new Redis(`${servers.redis.url}/5`);
    onTestFinished(() => redis.disconnect());
    await redis.flushdb();
    await eventually(() => cache.warnings).toEqual([expect.stringContaining('emptied')]);
    await redis.flushdb();
    await cache.close();
    expect(cache.warnings).toHaveLength(1);
  });

  test('goes on through outages with one warning, and uses the emptied server again', async () => {
    const server = await ownServer({ password: 'hunter2/@' });
    const cache = await open(server.url);
    await cache.markSeen('1', ['a'], MINUTE);
    await server.kill();
    await expectToActAsMemoryCache(cache);
    for (let outage = 0; outage < 2; outage++) {
      await server.restart();
      await eventually(() => keepsRobots(cache)).toBe(true);
    }
    expect(await cache.seen('1', ['a'])).toEqual([false]);
    expect(cache.warnings).toEqual([expect.stringContaining(`127.0.0.1:${server.port}`)]);
    expect(cache.warnings[0]).not.toContain('hunter2');
  });

  test('opens while the server is down', async () => {
    const server = await ownServer();
    await server.kill();
    const cache = await open(server.url);
    await expectToActAsMemoryCache(cache);
    await server.restart();
    await eventually(() => keepsRobots(cache)).toBe(true);
    expect(cache.warnings).toHaveLength(1);
  });

  test('gives up on a frozen server until it thaws', async () => {
    const server = await ownServer();
    const cache = await open(server.url);
    process.kill(server.pid, 'SIGSTOP');
    await expectToActAsMemoryCache(cache);
    process.kill(server.pid, 'SIGCONT');
    await eventually(() => keepsRobots(cache)).toBe(true);
    expect(cache.warnings).toHaveLength(1);
  });

  test.each([
    ['5.0.7', false],
    ['6.0.16', false],
    ['6.2.0', true],
    ['10.0.1', true],
  ])('a server that says it is version %s is used: %s', async (version, used) => {
    const front = createServer((client) => {
      const server = connect(servers.redis.port, '127.0.0.1').setEncoding('latin1');
      const line = (real) => `redis_version:${version}\r\n#`.padEnd(real.length);
      server.on('data', (text) => client.write(text.replace(/redis_version:.*\r\nredis_git_sha1:.*/, line), 'latin1'));
      client.on('error', () => server.destroy()).pipe(server);
    });
    await once(front.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void front.close());
    const cache = await open(`redis://127.0.0.1:${front.address().port}`);
    expect(await keepsRobots(cache)).toBe(used);
    expect(cache.warnings).toEqual(used ? [] : [expect.stringContaining(`${version}, and must be 6.2 or later`)]);
  });

  test('a wrong password is a warning', async () => {
    const server = await ownServer({ password: 'right' });
    const cache = await open(server.url.replace('right', 'hunter2'));
    await expectToActAsMemoryCache(cache);
    expect(cache.warnings).toEqual([expect.stringContaining('WRONGPASS')]);
  });

  test('speaks TLS, only to a server that it trusts', async () => {
    const server = await ownServer({ tls: true });
    expect(await keepsRobots(await open(server.url, { ca: readFileSync(server.caFile) }))).toBe(true);
    const wary = await open(server.url);
    expect(await keepsRobots(wary)).toBe(false);
    expect(wary.warnings).toEqual([expect.stringContaining('certificate')]);
  });
});
