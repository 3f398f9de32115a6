import { expect, test } from 'vitest';
import { Blocks, hostnameIn, readBlockPattern } from '../../../src/url/blocks.ts';
import { parseUrl } from '../../../src/url/parse-url.ts';

test.each([
  ['Example.COM', 'https://shop.example.com/a', 'https://notexample.com/', 'example.com'],
  ['*.example.com', 'https://shop.example.com/a', 'https://example.org/', null],
  ['bücher.example', 'http://xn--bcher-kva.example/', 'http://bucher.example/', 'xn--bcher-kva.example'],
  ['https://example.com/shop/', 'http://example.com/shop/a', 'https://example.com/', 'example.com'],
  ['example.com/*/cart', 'https://example.com/a/cart', 'https://example.com/a', 'example.com'],
  ['*.pdf', 'https://example.com/a.pdf', 'https://example.com/a', null],
  ['/private/*', 'https://example.com/private/a', 'https://example.com/a', null],
  ['re:\\?sort=', 'https://example.com/?sort=a', 'https://example.com/', null],
  ['203.0.113.0/24', 'http://203.0.113.9/', 'http://203.0.114.9/', null],
])('the block %s', (typed, blocked, allowed, hostname) => {
  const block = { pattern: readBlockPattern(typed), reason: 'asked' };
  const blocks = new Blocks([{ pattern: 'other.example', reason: 'another' }, block]);
  expect(blocks.match(parseUrl(blocked))).toBe(block);
  expect(blocks.match(parseUrl(allowed))).toBeNull();
  expect(hostnameIn(block.pattern)).toBe(hostname);
});

test.each([
  '',
  '# note',
  'com',
  'two words',
  're:(',
  'ftp://example.com/',
  'https://me:secret@example.com/',
  '/a\0',
  undefined,
])('the pattern %j is refused', (typed) => {
  expect(() => readBlockPattern(typed)).toThrow(expect.objectContaining({ code: expect.stringMatching(/^invalid-/) }));
});
