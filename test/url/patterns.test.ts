import fc from 'fast-check';
import { expect, test } from 'vitest';
import { UrlPatterns } from '../../src/url/patterns.ts';
import { matchesPieces } from '../../src/url/wildcard.ts';
import { at } from './at.ts';

test.each([
  ['/docs/*', ['/docs/', '/docs/a/b?c', '/%64ocs/a'], ['/docs', '/x/docs/a', '/Docs/a']],
  ['/about', ['/about', '/about?x=1'], ['/about/us']],
  ['*.pdf', ['/a/b.pdf', '/b.pdf?v=2'], ['/b.pdfx', '/bxpdf']],
  ['/**/*.{png,jpg}', ['/a.png', '/a/b/c.jpg'], ['/a.gif']],
  ['**/tag/**', ['/tag/a', '/x/tag/'], ['/tags/a']],
  ['*?sort=*', ['/a?sort=up'], ['/axsort=up']],
  ['/*?*', ['/a?b'], ['/a']],
  ['/café/a b[1]*', ['/caf%c3%a9/a%20b%5B1%5D', '/café/a b[1]x'], ['/cafe/a b1']],
  ['HTTPS://*.A.test/*', ['https://b.a.test/x'], ['http://b.a.test/x', 'https://a.test/x']],
  ['http://a.test', ['/'], ['/x']],
  ['a.test/blog/*', ['/blog/1', 'https://a.test:81/blog/1'], ['//b.a.test/blog/1']],
  ['bücher.test/*', ['//bücher.test/x'], ['/x']],
  ['[::1]:81/*', ['//[::1]:81/x'], ['//[::1]:82/x']],
  ['re:/p/\\d+$', ['/p/12'], ['/p/12x']],
])('%s', (pattern, matching, others) => {
  const patterns = new UrlPatterns(['/never', pattern]);
  for (const href of matching) expect(patterns.match(at(href)), href).toBe(pattern);
  for (const href of others) expect(patterns.match(at(href)), href).toBeNull();
});

test('no patterns match nothing', () => {
  expect(new UrlPatterns([]).empty).toBe(true);
  expect(new UrlPatterns([]).match(at('/'))).toBeNull();
});

test.each(['', 're:', 're:(', '{a,b}'.repeat(30)])('%j is refused in one line', (pattern) => {
  const refusal = { code: 'invalid-setting', message: expect.stringMatching(/^The pattern .*; .*$/) };
  expect(() => new UrlPatterns([pattern])).toThrow(expect.objectContaining(refusal));
});

test('patterns that invite backtracking end', () => {
  const patterns = new UrlPatterns([`/${'*o'.repeat(40)}*z*`, 're:/(o+)+z']);
  expect(patterns.match(at(`/${'o'.repeat(2000)}`))).toBeNull();
});

test('wildcards agree with a regular expression', () => {
  const over = (letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 8 });
  fc.assert(
    fc.property(over('ab*'), over('ab'), (glob, text) => {
      expect(matchesPieces(glob.split('*'), text)).toBe(new RegExp(`^${glob.replaceAll('*', '.*')}$`).test(text));
    }),
    { seed: 2, numRuns: 3000 },
  );
});
