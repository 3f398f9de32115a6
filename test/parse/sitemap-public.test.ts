import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { looksLikeSitemap, readSitemap } from '../../src/parse/sitemap/sitemap.ts';

const data = process.env.TREADLIGHT_TEST_DATA;

test.skipIf(!data)("crawler-commons' sitemaps give the counts that its tests state", async () => {
  const cases = JSON.parse(readFileSync(join(data, 'sitemaps', 'expected.json'), 'utf8'));
  expect(cases).toHaveLength(19);
  for (const { file, count, isIndex } of cases) {
    const body = readFileSync(join(data, 'sitemaps', 'files', file));
    const { entries, recognised, cutShort } = await readSitemap(body);
    expect
      .soft([looksLikeSitemap(body, `http://a.test/${file}`), recognised, cutShort], file)
      .toEqual([true, true, false]);
    expect.soft([...new Set(entries.map(({ isSitemap }) => isSitemap))], file).toEqual([isIndex]);
    if (count !== null) expect.soft(entries.length, file).toBe(count);
  }
});
