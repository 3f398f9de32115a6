import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { CookieJar } from '../../src/http/cookie-jar.ts';

const SITE = 'https://www.example.com/';

test('sends a cookie only where it belongs', () => {
  const jar = new CookieJar();
  jar.accept(SITE, ['a=1', 'b=2; Path=/shop', 'c=3; Secure', 'd=4; Domain=example.com', 'e=5; Domain=com']);
  expect(jar.headerFor(`${SITE}shop/1`)).toBe('b=2; a=1; c=3; d=4');
  expect(jar.headerFor('http://www.example.com/')).toBe('a=1; d=4');
  expect(jar.headerFor('https://example.com/')).toBe('d=4');
  expect(jar.headerFor('https://other.com/')).toBe(null);
});

test.each(['127.3.0.1', 'localhost', '[::1]', 'wiki', 'site.test'])('works on %s', (host) => {
  const jar = new CookieJar();
  jar.accept(`http://${host}:8080/`, ['a=1', ...(host.startsWith('[') ? ['b=2'] : [`b=2; Domain=${host}`])]);
  expect(jar.headerFor(`http://${host}:8080/x`)).toBe('a=1; b=2');
});

test('reports only real changes', () => {
  const jar = new CookieJar();
  const values = [
    'a=1',
    'a=1; Max-Age=99',
    'a=2',
    'a=2; Max-Age=0',
    'a=; Expires=Thu, 01 Jan 1970 00:00:00 GMT',
    'k=\x01',
  ];
  expect(values.map((value) => jar.accept(SITE, [value]))).toEqual([true, false, true, true, false, false]);
  expect(jar.headerFor(SITE)).toBe(null);
});

test('a cookie in use still expires', () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const jar = new CookieJar();
  jar.accept(SITE, ['a=1; Max-Age=10']);
  const later = () => {
    vi.advanceTimersByTime(6000);
    return jar.headerFor(SITE);
  };
  expect([later(), later()]).toEqual(['a=1', null]);
});

test('keeps the newest cookies, within its bounds', () => {
  const jar = new CookieJar();
  for (let i = 0; i < 200; i++) jar.accept(SITE, [`k${i}=1`]);
  expect(jar.headerFor(SITE).split('; ')).toEqual(Array.from({ length: 50 }, (_, i) => `k${150 + i}=1`));
  for (let i = 0; i < 9; i++) jar.accept(SITE, [`big${i}=${'x'.repeat(3000)}`, `huge=${'x'.repeat(5000)}`]);
  expect(jar.headerFor(SITE).replaceAll('x', '')).toBe('big7=; big8=');
});

test('no cookie is fatal, or splits a header', () => {
  const part = fc.oneof(
    fc.string(),
    fc.constantFrom('=', ';', '\r\n', '__proto__', '; Domain=', '; Path=/', '; Max-Age='),
  );
  const text = fc.array(part).map((parts) => parts.join(''));
  fc.assert(
    fc.property(fc.array(text), (values) => {
      const jar = new CookieJar();
      jar.accept(SITE, values);
      expect(jar.headerFor(SITE) ?? '').not.toMatch(/[\r\n]/);
    }),
    { seed: 1, numRuns: 300 },
  );
});
