import { expect, test } from 'vitest';
import { mayBeShared, ReplyCache } from '../../src/engine/load/reply-cache.ts';

const reply = (headers = [], status = 200) => ({ ok: true, status, headers, body: Buffer.alloc(10_000) });
const entry = (headers) => ({ result: reply(headers), epoch: '1' });

test('a full cache drops what was used longest ago', () => {
  const cache = new ReplyCache(30_000);
  cache.set('a', [], entry());
  cache.set('b', [], entry());
  cache.get('a', []);
  cache.set('c', [], entry());
  expect(['a', 'b', 'c'].filter((name) => cache.get(name, []))).toEqual(['a', 'c']);
});

test.each([
  [['Vary', 'Accept-Encoding, Origin'], false],
  [['Access-Control-Allow-Origin', 'https://a.example'], false],
  [['Access-Control-Allow-Origin', '*'], true],
])('with %j, whether another origin gets the reply is %s', (headers, isShared) => {
  const cache = new ReplyCache();
  cache.set('lib', [['origin', 'https://a.example']], entry(headers));
  expect(cache.get('lib', [['origin', 'https://a.example']])).toBeDefined();
  expect(cache.get('lib', [['origin', 'https://b.example']]) !== undefined).toBe(isShared);
});

test('neither a passing failure nor a reply that forbids it is shared', () => {
  const results = [
    reply(),
    reply([], 404),
    reply([], 503),
    reply(['Cache-Control', 'private, No-Store']),
    { ok: false, isPassing: true },
  ];
  expect(results.map(mayBeShared)).toEqual([true, true, false, false, false]);
});
