import { expect, test } from 'vitest';
import { readSettings, storablePart } from '../../src/core/settings/settings.ts';

test.each([
  ['http://joe:hunter2@gate:3128', 'http://joe:***@gate:3128'],
  ['http://joe@corp.test:hunter2@gate:3128', 'http://joe@corp.test:***@gate:3128'],
  ['socks5://joe:hunter two@gate', 'socks5://joe:***@gate'],
  ['http://joe@gate:3128', 'http://joe@gate:3128'],
  ['http://[::1]:3128', 'http://[::1]:3128'],
])('a store keeps --proxy %s as %s', (proxy, kept) =>
  expect(storablePart(readSettings({ proxy }))).toEqual({ proxy: kept }),
);

test('a proxy without a scheme is refused without its password', () =>
  expect(() => readSettings({ proxy: 'joe:hunter2@gate:3128' })).toThrow('not "joe:***@gate:3128"'));
