import { expect, test } from 'vitest';
import { describeOnBothStores, movableClock, outcomesOf } from '../support/crawl.ts';
import { page, startSite } from '../support/site.ts';

const DAY = 86_400_000;
const threePages = () => startSite({ '/': page('home', '/a', '/b'), '/a': page('a'), '/b': page('b') });

describeOnBothStores('recrawl', (newStore) => {
  test('takes everything, and with due only what is due', async () => {
    const site = await threePages();
    const clock = movableClock();
    const crawl = await newStore().crawl(site.url(), { clock });
    expect(await crawl.recrawl()).toMatchObject({ cycle: '2', resumed: false });
    await crawl.work();
    expect(await outcomesOf(crawl, site)).toEqual({ '/': 'unchanged', '/a': 'unchanged', '/b': 'unchanged' });

    expect(await crawl.recrawl({ due: true })).toMatchObject({ cycle: null, nextDueAt: expect.any(String) });
    expect((await crawl.status()).overdue).toBe(0);
    clock.move(31 * DAY);
    expect((await crawl.status()).overdue).toBe(3);
    expect(await crawl.recrawl({ due: true })).toMatchObject({ cycle: '3' });
    await crawl.work();
    expect(site.paths()).toHaveLength(9);
    expect((await crawl.cycles()).map(({ status }) => status)).toEqual(['completed', 'completed', 'completed']);
  });
});
