import { expect, test } from 'vitest';
import { inScope, scopeEntryOf } from '../../src/url/scope.ts';
import { at } from './at.ts';

const entry = scopeEntryOf(at('http://www.example.com:8080/~docs/index.html?from=/a/b'));

test('a seed gives its site, domain, port and folder', () => {
  expect(entry).toEqual({ site: 'example.com', domain: 'example.com', port: 8080, folder: '/~docs/' });
});

test.each([
  ['http://example.com:8080/%7Edocs/a/b', 'path site domain any'],
  ['https://www.example.com./~docs/', 'path site domain any'],
  ['http://example.com/~docs-old/', 'site domain any'],
  ['http://example.com/?/~docs/', 'site domain any'],
  ['http://example.com:9090/~docs/', 'domain any'],
  ['http://blog.example.com/~docs/', 'domain any'],
  ['http://notexample.com/~docs/', 'any'],
  ['http://example.com.other.org/~docs/', 'any'],
])('%s is within: %s', (url, modes) => {
  expect(['path', 'site', 'domain', 'any'].filter((mode) => inScope(at(url), mode, [entry])).join(' ')).toBe(modes);
});
