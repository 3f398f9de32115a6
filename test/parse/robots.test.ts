import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_ROBOTS_BYTES } from '../../src/core/limits.ts';
import { ALLOW_ALL, parseRobots, robotsVerdict } from '../../src/parse/robots/robots.ts';

const parse = (text) => JSON.parse(JSON.stringify(parseRobots(Buffer.from(text))));
const allows = (text, path) => robotsVerdict(parse(text), path).allowed;

test.each([
  ['Disallow: /a/\nAllow: /a/open\nDisallow: /*.pdf$', ['/a/open', '/b.pdfx', '/A/'], ['/a/shut', '/b.pdf']],
  ['Disallow: /*?\nDisallow: /*%2F', ['/a/b'], ['/a?', '/a%2fb']],
  ['Disallow: /a\nAllow: /a', ['/a'], []],
  ['Disallow: /~joe\nDisallow: /%62az\nDisallow: /à', [], ['/%7Ejoe', '/baz', '/%c3%a0']],
  ['Disallow: /a%2A.html\nDisallow: /b%24\nDisallow: /c$d', ['/ax.html', '/b', '/c'], ['/a*.html', '/b$', '/c$d']],
  ["Disallow: /a b\nDisallow: /*?q='\nDisallow: /x|y", ['/a'], ['/a%20b', '/?q=%27', '/x%7Cy']],
  ['Disallow: /go?to=https://b.test\nDisallow: /up?to=%2F', [], ['/go?to=https%3A%2F%2Fb.test', '/up?to=/']],
  ['Disallow: /', ['/robots.txt'], ['/', '/robots.txt.bak']],
  ['Disallow:\nDisallow: private', ['/', '/private'], []],
  ['Dissalow /a # why\n\tDISALLOW : /b', ['/c'], ['/a', '/b']],
  [`Disallow: /${'*o'.repeat(40)}*z$`, [`/${'o'.repeat(4000)}`], [`/${'o'.repeat(40)}z`]],
])('%j', (rules, allowed, refused) => {
  for (const path of allowed) expect(allows(`User-agent: *\n${rules}`, path), path).toBe(true);
  for (const path of refused) expect(allows(`User-agent: *\n${rules}`, path), path).toBe(false);
});

test('our groups are merged, and replace those for anyone', () => {
  const text =
    'User-agent: *\nDisallow: /any\nCrawl-delay: 9\nUser-agent: TreadLight/1.0\nSitemap: /s.xml\nUser-agent: b\n' +
    'Disallow: /one\nUser-agent: treadlight-news\nDisallow: /news\nUser-agent: c, treadlight\nDisallow: /two';
  expect(['/any', '/one', '/news', '/two'].filter((path) => !allows(text, path))).toEqual(['/one', '/two']);
  expect(parse(text)).toMatchObject({ crawlDelayMs: null, sitemaps: ['/s.xml'] });
  expect(allows('User-agent: *\nDisallow: /\nUser-agent: treadlight\nDisallow:', '/')).toBe(true);
});

test('the verdict names its line', () => {
  const robots = parse('\ufeffUser-agent: *\r\n\rdisallow:/café # shut\0\n');
  expect(robotsVerdict(robots, '/caf%C3%A9/1')).toEqual({
    allowed: false,
    line: 3,
    rule: 'disallow:/café # shut\ufffd',
  });
  expect(robotsVerdict(ALLOW_ALL, '/')).toEqual({ allowed: true, line: null, rule: null });
});

test.each([
  ['1.5', 1500],
  ['.25 # fast', 250],
  ['0,5', 500],
  ['2\nCrawl-delay: 1', 2000],
  ['1e999', 86_400_000],
  ['-1', null],
  ['soon', null],
])('Crawl-delay: %j', (value, ms) => expect(parse(`User-agent: *\nCrawl-delay: ${value}`).crawlDelayMs).toBe(ms));

test('a rule that the size limit cuts in two does not count', () => {
  const start = 'User-agent: *\nDisallow: /\n#'.padEnd(MAX_ROBOTS_BYTES - '\nAllow: /a'.length, '#');
  expect(allows(`${start}\nAllow: /a`, '/a')).toBe(true);
  expect(allows(`${start}\nAllow: /about\nAllow: /a`, '/a')).toBe(false);
});

test.each([' ', '\n', 'a', '*', '$', '%', '?', '\xe9', 'Allow: /\n'])('a file full of %j is read', (filler) => {
  for (const start of ['', 'User-agent: ', 'Crawl-delay: 1', 'Disallow: /a']) {
    const body = Buffer.from(`User-agent: *\nDisallow: /x\n${start}`.padEnd(MAX_ROBOTS_BYTES, filler), 'latin1');
    expect(robotsVerdict(parseRobots(body), '/x').allowed).toBe(false);
  }
});

test('no bytes throw, and the rules are storable', () => {
  const words = ['User-agent: *\n', '\nDisallow: /', '\nSitemap: ', '\nCrawl-delay:', '*', '$', '%', '\xff\xfe', '\0'];
  const part = fc.oneof(
    fc.constantFrom(...words).map((word) => Buffer.from(word, 'latin1')),
    fc.uint8Array(),
  );
  fc.assert(
    fc.property(fc.array(part, { maxLength: 30, size: 'max' }), fc.string({ unit: 'binary' }), (parts, path) => {
      const robots = parseRobots(Buffer.concat(parts));
      expect([...robots.rules.flat(), ...robots.sitemaps].join(' ')).not.toMatch(/[\0\p{Surrogate}]/u);
      expect(robotsVerdict(JSON.parse(JSON.stringify(robots)), `/${path}`)).toEqual(robotsVerdict(robots, `/${path}`));
    }),
    { seed: 4, numRuns: 1000 },
  );
});

test('thousands of wildcard rules refuse a very long URL, and still judge a usual one', () => {
  const text = `User-agent: *\n${Array.from({ length: 5000 }, (_, i) => `Disallow: /*o*${i}z`).join('\n')}`;
  expect([200, 4000].map((length) => allows(text, `/${'o'.repeat(length)}`))).toEqual([true, false]);
});

test.each([
  ['User-agent: *\nCrawl-delay: 1\n\nUser-agent: other\nCrawl-delay: 3600', 1000],
  ['User-agent: treadlight\nCrawl-delay: 1\nUser-agent: *\nCrawl-delay: 3600', 1000],
  ['User-agent: other\nCrawl-delay: 3600\nUser-agent: *\nDisallow: /a', null],
  ['User-agent: *\nUser-agent: other\nDisallow: /a\nCrawl-delay: 2', 2000],
])('a delay is for the names just above it: %j', (text, ms) => expect(parse(text).crawlDelayMs).toBe(ms));
