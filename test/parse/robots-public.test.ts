import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseRobots, robotsVerdict } from '../../src/parse/robots/robots.ts';
import { parseUrl } from '../../src/url/parse-url.ts';

const data = process.env.TREADLIGHT_TEST_DATA;
const read = (...path) => readFileSync(join(data, 'robots', ...path));

describe.skipIf(!data)('public robots.txt cases', () => {
  test("Google's cases differ only where docs/internals/robots-and-sitemaps.md says", () => {
    const cases = JSON.parse(read('google-spec-cases.json').toString());
    const differing = cases.filter(({ robotsBase64, userAgent, url, allowed }) => {
      const robots = parseRobots(Buffer.from(robotsBase64, 'base64'), userAgent);
      return robotsVerdict(robots, parseUrl(url)?.path ?? '').allowed !== allowed;
    });
    expect(cases).toHaveLength(146);
    expect(differing.map(({ id }) => id)).toEqual([
      'index-page/0/0',
      'non-ascii-paths/1/1',
      'non-ascii-paths/2/1',
      'non-ascii-paths/3/0',
    ]);
  });

  test('every crawler-commons file gives plain JSON', () => {
    const files = readdirSync(join(data, 'robots', 'files'));
    expect(files).toHaveLength(24);
    for (const robots of files.map((file) => parseRobots(read('files', file))))
      expect(JSON.parse(JSON.stringify(robots))).toEqual(robots);
  });

  test.each([
    ['rfc9309-example-simple-robots.txt', 'foobot', '/example/page.html', '/example/other'],
    ['rfc9309-example-simple-robots.txt', 'treadlight', '/publications/a.gif', '/a.gif'],
    ['rfc9309-example-longest-match-robots.txt', 'foobot', '/example/page/a', '/example/page/disallowed.gif'],
    ['rfc9309-example-rule-group-merging.txt', 'examplebot', '/qux', '/baz'],
    ['crawl-delay-group-merging.txt', 'mybot', '/login/', '/private/'],
    ['directive-typos-robots.txt', 'bot1', '/useragent/', '/desallow/'],
    ['format-errors-robots.txt', 'bot2', '/no-colon/', '/no-colon-useragent/'],
    ['malformed-path.txt', 'treadlight', '/wiki/', '/wiki/Wikipedia_talk%3Mediation_Committee/'],
  ])('%s for %s allows %s and not %s', (file, token, allowed, refused) => {
    const robots = parseRobots(read('files', file), token);
    expect([allowed, refused].map((path) => robotsVerdict(robots, path).allowed)).toEqual([true, false]);
  });

  test('a delay belongs to the crawlers named before it', () => {
    const delayOf = (token) => parseRobots(read('files', 'crawl-delay-group-merging.txt'), token).crawlDelayMs;
    expect(['mybot', 'yourbot', 'other'].map(delayOf)).toEqual([10_000, null, 30_000]);
  });

  test('UTF-16 reads like UTF-8', () => {
    const [utf8, ...others] = ['utf8', 'utf16le', 'utf16be'].map((name) =>
      parseRobots(read('files', `robots-with-${name}-bom.txt`)),
    );
    expect(utf8.rules).not.toEqual([]);
    expect(others).toEqual([utf8, utf8]);
  });
});
