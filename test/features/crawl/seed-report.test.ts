import { expect, test } from 'vitest';
import { duration } from '../../../src/core/settings/setting-values.ts';
import { describeOnBothStores, newStore, outcomesOf } from '../../support/crawl.ts';

describeOnBothStores('seeds from a text', (newStore) => {
  test('are read as a seed file is, with a result for each line', async () => {
    const crawl = await newStore().open();
    await crawl.seed(['http://known.invalid/']);
    await crawl.block('blocked.invalid');
    const lines = [
      '# Our sites',
      'http://a.invalid/my page.html',
      'ftp://a.invalid/',
      '',
      'b.invalid  # https first',
      'https://B.invalid/#top',
      'http://known.invalid',
      'blocked.invalid',
      'no seed at all',
    ];
    const report = await crawl.seedFromText(lines.join('\r\n'));
    expect(report).toMatchObject({ added: 2, notes: [] });
    expect(report.lines.map(({ line, result }) => `${line} ${result}`)).toEqual([
      '2 added',
      '3 fault',
      '5 added',
      '6 repeat',
      '7 known',
      '8 skipped',
      '9 fault',
    ]);
    expect(await outcomesOf(crawl)).toEqual({
      'http://a.invalid/my%20page.html': 'queued',
      'https://b.invalid/': 'queued',
      'https://blocked.invalid/': 'skipped blocked',
      'http://known.invalid/': 'queued',
    });
  });
});

test('a text without a usable line, or with too many, adds nothing', async () => {
  const crawl = await newStore().open();
  await crawl.seed([]);
  expect((await crawl.seedFromText('nonsense\n'.repeat(30))).lines).toHaveLength(30);
  await expect(crawl.seedFromText('# only a comment')).rejects.toThrow('no seeds');
  const many = Array.from({ length: 1001 }, (_, i) => `http://a.invalid/${i}`);
  await expect(crawl.seedFromText(many.join('\n'))).rejects.toThrow('over 1000 URLs');
  expect((await crawl.status()).known).toBe(0);
});

test('a duration may have its unit written out', () => {
  const written = ['2 min', '3 days', '1 hour 30 minutes', '1.5 secs', '20 milliseconds', '2 ms', '1 week', '2 hrs'];
  expect(written.map(duration)).toEqual([120_000, 259_200_000, 5_400_000, 1500, 20, 2, 604_800_000, 7_200_000]);
  for (const wrong of ['2 months', 'min', '2 mini']) expect(() => duration(wrong)).toThrow('a duration');
});
