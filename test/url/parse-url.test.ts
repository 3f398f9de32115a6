import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { domainOf, hostOf } from '../../src/url/host.ts';
import { parseLocation, parseUrl } from '../../src/url/parse-url.ts';
import { shapeTrap } from '../../src/url/traps/trap-shape.ts';
import { at } from './at.ts';

const TOKEN = '0f3a9c41d2e84b7fa6c5019e8d7b3a21';

describe('the request', () => {
  test('has no fragment or userinfo', () => {
    expect(at('HTTPS://joe:secret@A.Test:8443/x/../p?b=1#top')).toEqual({
      url: 'https://a.test:8443/p?b=1',
      key: createHash('sha256').update('https://a.test:8443/p?b=1').digest('base64url').slice(0, 15),
      hostname: 'a.test',
      origin: 'https://a.test:8443',
      path: '/p?b=1',
    });
  });

  test.each(['/app?/wiki/7/&z=1&a', '/l?q=a+b&q=c', '/no%235', '/x%252Fy', '/s?q=%u00e9', '/%7e?', '/?utm_source=x'])(
    'keeps %s as written',
    (path) => expect(at(path).path).toBe(path),
  );

  test.each(['mailto:a@b.c', 'javascript:f()', 'ftp://a.test/', 'blob:http://a.test/1', 'http://[oops', 'http://./'])(
    '%s is no target',
    (href) => expect(parseUrl(href, 'http://a.test/')).toBeNull(),
  );

  test('a name too long for DNS is no target, but a long path is', () => {
    expect(parseUrl(`http://${'a.'.repeat(130)}test/`)).toBeNull();
    expect(at(`/${'a'.repeat(5000)}`).path).toHaveLength(5001);
  });

  test('names are international, short or addresses', () => {
    expect(at('http://Bücher.test').url).toBe('http://xn--bcher-kva.test/');
    expect(at('http://a').path).toBe('/');
    expect(at('http://0x7f.1/').hostname).toBe('127.0.0.1');
    expect(at('http://[::1]:81/x').origin).toBe('http://[::1]:81');
  });

  test.each([
    ['windows-1252', '/thé?q=thé#é', '/th%C3%A9?q=th%E9'],
    ['ISO-8859-1', '/?q=€ 日', '/?q=%80%20%26%2326085%3B'],
    ['Shift_JIS', '/?q=日本', '/?q=%93%FA%96{'],
    ['windows-1251', '/?q=Да%20', '/?q=%C4%E0%20'],
    ['UTF-16LE', '/?q=é', '/?q=%C3%A9'],
    ['no-such', '/?q=é', '/?q=%C3%A9'],
  ])('a query on a page in %s', (charset, href, path) => expect(at(href, undefined, charset).path).toBe(path));

  test('is what the URL parser makes of a link', () => {
    const starts = fc.constantFrom(
      '',
      '/',
      'http://a.test',
      'http://a.test/',
      'https://b.test.:81/',
      'http://u@a.test/',
    );
    const rests = fc.string({ unit: fc.constantFrom(...'//..ab~-_\\\n '), maxLength: 8 });
    const bases = fc.constantFrom('http://a.test/x/y', 'https://b.test.:81/', 'http://c/d', 'http://a.test?/');
    fc.assert(
      fc.property(starts, rests, bases, (start, rest, base) => {
        const target = parseUrl(start + rest, base);
        if (target) expect(target.url).toBe(new URL(start + rest, base).href.replace('u@', ''));
        else expect(URL.parse(start + rest, base)?.hostname ?? '').toMatch(/^\.?$/);
      }),
      { seed: 6, numRuns: 3000 },
    );
  });

  test('raw bytes in Location go back as they came', () => {
    const urlOf = (value) => parseLocation(value, 'http://a.test/')?.url;
    expect(urlOf('/th\xc3\xa9')).toBe('http://a.test/th%C3%A9');
    expect(urlOf('/th\xe9?\xe9')).toBe('http://a.test/th%E9?%E9');
    expect(urlOf('//b\xc3\xbccher.test/')).toBe('http://xn--bcher-kva.test/');
  });
});

describe('the key', () => {
  test.each([
    ['HTTP://A.TEST.:80/x/../p#top', '/p'],
    ['/%7Ejoe/%c3%a9?%61=1', '/~joe/é?a=1'],
    ['/p?utm_source=mail&a=1&fbclid=x&', '/p?a=1'],
    ['/p?gclid=1', '/p'],
    [`/p?PHPSESSID=${TOKEN}`, '/p'],
    [`/p?f=2&sid=${TOKEN}`, '/p?f=2'],
    [`/p?PHPSESSID=${TOKEN};topic=1.0;all`, '/p?topic=1.0;all'],
    [`/p?topic=1.0;sid=${TOKEN};all&a=1`, '/p?topic=1.0;all&a=1'],
    [`/p?PHPSESSID=${TOKEN};`, '/p'],
    ['/p?utm_source=a;b;topic=1;utm_medium=c', '/p?topic=1'],
    ['/p?utm_term=a;b', '/p'],
    [`/p?PHPSESSID=${TOKEN};utm_source=a;topic=1`, '/p?topic=1'],
    ['/p?PHPSESSID;topic=1', '/p?PHPSESSID;topic=1'],
    [`/p;jsessionid=${TOKEN}.node1?a=1`, '/p?a=1'],
    [`/p;v=2;JSESSIONID=${TOKEN}/q`, '/p;v=2/q'],
    ['/(S(lit3py55t21z5v55vlm25s55))/p.aspx', '/p.aspx'],
    ['/app/(X(1)S(lit3py55t21z5v55vlm25s55))/p.aspx', '/app/p.aspx'],
  ])('%s is %s', (one, other) => expect(at(one).key).toBe(at(other).key));

  test.each([
    ['/v/aB', '/v/Ab'],
    ['/a%2Fb', '/a/b'],
    ['/p', '/p/'],
    ['/p?a=1&b=2', '/p?b=2&a=1'],
    ['/p?sid=12', '/p?sid=13'],
    [`/p?PHPSESSID=${TOKEN};topic=1`, `/p?PHPSESSID=${TOKEN};topic=2`],
    ['/p?a=1;b=2', '/p?a=1&b=2'],
    ['/p?a=1;', '/p?a=1'],
    ['/p?q=a;cfid', '/p?q=a'],
    ['/p?session=introduction-to-crawling', '/p?session=advanced-topics-in-crawling'],
    ['/p?my_utm_source=1', '/p'],
    ['/wiki/(A(b))/x', '/wiki/x'],
    ['https://a.test/', 'http://a.test/'],
    ['//www.a.test/', '/'],
  ])('%s is not %s', (one, other) => expect(at(one).key).not.toBe(at(other).key));

  test('is stable when made twice, and no link throws', () => {
    const marks = fc.constantFrom(...'/ // . .. % %2e %7E %2f ? # & ; @ : \\ = é \ud800 \0 utm_a http: [ ]'.split(' '));
    const links = fc.array(fc.oneof(marks, fc.string({ unit: 'binary', maxLength: 3 }))).map((parts) => parts.join(''));
    const charsets = fc.constantFrom(undefined, 'utf-8', 'koi8-r', 'gb18030', 'iso-2022-jp', 'x-user-defined');
    fc.assert(
      fc.property(fc.oneof(links, fc.webUrl({ withQueryParameters: true })), charsets, (href, charset) => {
        parseLocation(href, 'http://a.test/');
        const target = parseUrl(href, 'http://a.test/x/y', charset);
        if (!target) return;
        expect(parseUrl(target.url)).toEqual(target);
        expect(target.origin + target.path).toBe(target.url);
        expect(target.url).toMatch(/^[ -~]+$/);
        expect(target.key).toMatch(/^[\w-]{15}$/);
        shapeTrap(target);
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});

test.each([
  ['www.shop.example.co.uk.', 'example.co.uk'],
  ['a.joe.github.io', 'joe.github.io'],
  ['_x.a.test', 'a.test'],
  ['co.uk', 'co.uk'],
  ['localhost', 'localhost'],
  ['127.0.0.1', '127.0.0.1'],
  ['[::1]', '[::1]'],
])('the domain of %s is %s', (hostname, domain) => {
  expect(domainOf(hostname)).toBe(domain);
  expect(hostOf(hostname, 'domain')).toBe(domain);
  expect(hostOf(hostname, 'host')).toBe(hostname.replace(/\.$/, ''));
});

test('an overlong base lends only its origin', () => {
  const base = `http://a.test/${'x'.repeat(5000)}/`;
  const urls = ['y', '/y', '//b.test/y', 'http://b.test/y'].map((href) => parseUrl(href, base)?.url);
  expect(urls).toEqual([undefined, 'http://a.test/y', 'http://b.test/y', 'http://b.test/y']);
});

test.each([' ht\ttps:', '\\\n/', 'http://'])('an overlong authority after %j is no URL', (start) => {
  expect(parseUrl(`${start}${'u'.repeat(1100)}@b.test/`, 'http://a.test/')).toBeNull();
  expect(parseUrl(`${start}b.test/${'u'.repeat(1100)}`, 'http://a.test/')?.hostname).toBe('b.test');
});
