import { expect, test } from 'vitest';
import { describeOnBothStores, movableClock, recordsOf } from '../../support/crawl.ts';
import { redirect } from '../../support/site.ts';
import { changingSite } from './changing-site.ts';

const priced = (price) => `<title>Tea</title><h1>Tea</h1><p>It costs ${price}.</p><p>Ships today.</p>`;
const justBefore = (time) => new Date(Date.parse(time) - 1);

describeOnBothStores('history', (newStore) => {
  test('has a version for each change, and none for a visit that changed nothing or failed', async () => {
    const pages = { '/': priced(1), '/old': redirect('/') };
    const { crawl, site, change } = await changingSite(newStore(), pages, { clock: movableClock() });
    for (const answer of [priced(1), priced(2), 410, priced(3), 500]) await change({ '/': answer });
    const url = site.url();
    const versions = await crawl.history(url);
    expect(versions).toMatchObject([
      { version: 1, current: false, endedBy: 'changed', endedAt: versions[1].changedAt },
      { version: 2, current: false, endedBy: 'removed' },
      { version: 3, current: true, endedAt: null, archivedIn: null },
    ]);
    expect(await crawl.history(site.url('/old'))).toEqual(versions);
    expect((await recordsOf(crawl, site))['/']).toMatchObject({
      outcome: 'dead',
      contentHash: versions[2].contentHash,
    });

    const htmlAt = async (at) => (await crawl.pageAt(url, at)).html();
    expect(await htmlAt(justBefore(versions[1].changedAt))).toBe(priced(1));
    expect(await htmlAt(versions[1].changedAt)).toBe(priced(2));
    expect(await htmlAt(versions[2].changedAt.slice(0, 10))).toBe(priced(3));
    expect(await htmlAt(1)).toBe(priced(1));
    await expect(htmlAt(justBefore(versions[0].changedAt))).rejects.toThrow(/the oldest that is kept/);
    await expect(htmlAt(justBefore(versions[2].changedAt))).rejects.toThrow(/it was removed/);
    await expect(htmlAt(4)).rejects.toMatchObject({ code: 'not-found' });
    await expect(htmlAt('last week')).rejects.toMatchObject({ code: 'invalid-usage' });
    await expect(crawl.history(site.url('/unknown'))).rejects.toMatchObject({ code: 'not-found' });

    expect((await crawl.diff(url)).diff).toContain('-It costs 2.\n+It costs 3.\n');
    expect((await crawl.diff(url, { from: 1 })).diff).toContain('-It costs 1.\n+It costs 3.\n');
    expect(await crawl.diff(url, { to: 1 })).toMatchObject({ from: null, diff: '' });
  });
});
