import { expect, test } from 'vitest';
import { collect, describeOnBothStores, movableClock, outcomesOf } from '../../support/crawl.ts';
import { page, startSite } from '../../support/site.ts';
import { again, cyclesOf, DAY, eventually, keepWorking } from './support.ts';

const threePages = () => startSite({ '/': page('home', '/a', '/b'), '/a': page('a'), '/b': page('b') });
const pathsIn = async (records) => (await collect(records)).map(({ url }) => new URL(url).pathname).sort();

describeOnBothStores('cycles', (newStore) => {
  test('a new label fetches its seeds again, and the same or an older label does nothing', async () => {
    const pages = { '/a': page('a'), '/b': 500, '/c': page('c') };
    const [site, store] = [await startSite(pages), newStore()];
    const day = (cycle, ...paths) => store.crawl(paths.map(site.url), { cycle, maxDepth: 0, retries: 0 });
    await day('monday', '/a', '/b', '/a');
    await day('monday', '/a', '/b');
    expect(site.paths()).toEqual(['/a', '/b']);
    pages['/b'] = page('b');
    await day('tuesday', '/b', '/c');
    const crawl = await day('monday', '/a');
    expect(site.paths()).toEqual(['/a', '/b', '/b', '/c']);
    expect(store.notices.map(({ code }) => code)).toContain('cycle-past');

    expect(await pathsIn(crawl.records({ cycle: 'monday', all: true }))).toEqual(['/a', '/b']);
    expect(await pathsIn(crawl.deadLetters({ cycle: 'monday' }))).toEqual(['/b']);
    expect(await pathsIn(crawl.deadLetters({ cycle: 'tuesday' }))).toEqual([]);
    const times = { startedAt: expect.any(String), endedAt: expect.any(String) };
    expect(await crawl.status({ cycle: 'monday' })).toMatchObject({
      outcomes: { stored: 1, dead: 1 },
      cycles: [{ label: 'monday', status: 'completed', known: 2, ...times }],
    });
  });

  test('the next cycle closes what is still queued, and a due cycle takes it up', async () => {
    const [site, store] = [await threePages(), newStore()];
    await (await store.open({ cycle: 'one', maxDepth: 0 })).seed([site.url('/a')]);
    await store.crawl(site.url('/b'), { cycle: 'two' });
    const crawl = await store.open();
    expect((await crawl.status({ cycle: 'one' })).reasons).toEqual({ skipped: { 'cycle-closed': 1 } });
    expect(await again(crawl, site, { due: true })).toEqual(['/a']);
  });

  test('a cycle completes with deferred URLs, and a due cycle takes them up', async () => {
    const pages = { '/robots.txt': 503, '/': page('home') };
    const site = await startSite(pages);
    const crawl = await newStore().crawl(site.url(), { retries: 0 });
    expect(await crawl.cycles()).toMatchObject([{ status: 'completed', outcomes: { deferred: 1 } }]);
    pages['/robots.txt'] = 404;
    expect(await again(crawl, site, { due: true })).toEqual(['/']);
  });

  test('a deadline closes a cycle that is being fetched, and its label then does nothing', async () => {
    const site = await startSite({ '/': () => undefined });
    const store = newStore();
    const options = { cycle: 'short', deadline: '300ms', timeout: '600ms', retries: 30 };
    await store.crawl(site.url(), options);
    const crawl = await store.crawl(site.url(), options);
    expect(await crawl.cycles()).toMatchObject([{ status: 'completed', reason: 'its deadline passed' }]);
    expect(await outcomesOf(crawl, site)).toEqual({ '/': 'skipped cycle-closed' });
  });

  test('a deadline that passes while no worker runs shows in status, and nothing is fetched after it', async () => {
    const site = await threePages();
    const crawl = await newStore().open({ deadline: '200ms' });
    await crawl.seed([site.url()]);
    const closed = { reasons: { skipped: { 'cycle-closed': 1 } }, outcomes: { queued: 0 } };
    const expected = { ...closed, cycles: [{ status: 'completed', reason: 'its deadline passed', ...closed }] };
    await eventually(async () => expect(await crawl.status()).toMatchObject(expected));
    await crawl.work();
    expect(await crawl.status()).toMatchObject({ ...expected, overdue: 1 });
    expect(site.requests).toEqual([]);
  });

  test('recrawl takes everything, and with due only what is due', async () => {
    const [site, clock] = [await threePages(), movableClock()];
    const crawl = await newStore().crawl(site.url(), { clock });
    expect(await again(crawl, site, { cycle: 'all' })).toEqual(['/', '/a', '/b']);
    expect(await crawl.recrawl({ due: true })).toMatchObject({ cycle: null, nextDueAt: expect.any(String) });
    expect((await crawl.status()).overdue).toBe(0);
    clock.move(31 * DAY);
    expect((await crawl.status()).overdue).toBe(3);
    expect(await again(crawl, site, { due: true })).toEqual(['/', '/a', '/b']);
    expect(await cyclesOf(crawl)).toEqual({ 1: 'completed', all: 'completed', 3: 'completed' });
  });

  test('an unfinished recrawl goes on when it is run again', async () => {
    const [site, store] = [await threePages(), newStore()];
    const crawl = await store.crawl(site.url());
    await again(await store.open({ maxPages: 1 }), site);
    expect(await crawl.recrawl()).toMatchObject({ cycle: '2', resumed: true });
    await crawl.work();
    expect(site.paths()).toHaveLength(6);
  });

  test('a due cycle finds more URLs with one due time than a batch holds', async () => {
    const [site, store] = [await threePages(), newStore()];
    const crawl = await store.open();
    await crawl.seed(Array.from({ length: 2100 }, (_, i) => site.url(`/${i}`)));
    await crawl.recrawl({ due: true });
    expect(await crawl.cycles()).toMatchObject([{ outcomes: { queued: 2100 } }, { outcomes: { skipped: 2100 } }]);
  });

  test('continuous work opens a cycle only when something is due, and a host that is down is not', async () => {
    const clock = movableClock();
    const [site, down] = [await threePages(), await startSite({ '/robots.txt': 503 }, { host: 2 })];
    const crawl = await newStore().crawl([site.url(), down.url()], { clock, retries: 0, minRevisit: '1ms' });
    const stop = keepWorking(crawl, { continuous: true });
    for (const cycle of ['2', '3']) {
      clock.move(31 * DAY);
      await eventually(async () => expect((await cyclesOf(crawl))[cycle]).toBe('completed'));
    }
    await stop();
    expect(site.paths()).toHaveLength(9);
    expect(await crawl.cycles()).toHaveLength(3);
  });
});
