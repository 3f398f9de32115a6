import { expect, test } from 'vitest';
import { Semaphore } from '../../../src/core/semaphore.ts';
import { describeOnBothStores } from '../../support/crawl.ts';
import { page, startSite } from '../../support/site.ts';
import { again } from './support.ts';

describeOnBothStores('priority within a host', (newStore) => {
  test('comes from the seed, also in a recrawl, and from depth', async () => {
    const pages = {
      '/low': page('low'),
      '/usual': page('usual', '/deep'),
      '/high': page('high'),
      '/also': page('also'),
    };
    const site = await startSite({ ...pages, '/deep': page('deep') });
    const priorities = { '/low': 0.8, '/usual': 1, '/also': 1, '/high': 5 };
    const crawl = await newStore().crawl(
      Object.entries(priorities).map(([path, priority]) => ({ url: site.url(path), priority })),
    );
    expect(site.paths()).toEqual(['/high', '/usual', '/also', '/low', '/deep']);
    await again(crawl, site);
    expect([site.paths()[5], ...site.paths().slice(8)]).toEqual(['/high', '/low', '/deep']);
  });

  test('lets no URL starve when every cycle is cut short', async () => {
    const [site, store] = [await startSite({ '/high': page('high'), '/low': page('low') }), newStore()];
    await store.crawl([{ url: site.url('/high'), priority: 1.5 }, site.url('/low')]);
    const short = await store.open({ maxPages: 1 });
    expect(await again(short, site, { cycle: 'a' })).toEqual(['/high']);
    expect(await again(short, site, { cycle: 'b' })).toEqual(['/low']);
  });

  test('comes from the prioritize hook', async () => {
    const site = await startSite((path) => (path === '/' ? page('home', '/1', '/30', '/-4', '/2') : page(path)));
    await newStore().crawl(site.url(), { prioritize: ({ url }) => Number(new URL(url).pathname.slice(1)) });
    expect(site.paths()).toEqual(['/', '/30', '/2', '/1', '/-4']);
  });

  test('comes from the sitemap', async () => {
    const entry = (priority) => `<url><loc>${site.url(`/${priority}`)}</loc><priority>${priority}</priority></url>`;
    const sitemap = () => ({
      headers: { 'content-type': 'text/xml' },
      body: `<urlset>${[0.1, 1, 0.5].map(entry).join('')}</urlset>`,
    });
    const site = await startSite((path) => (path === '/sitemap.xml' ? sitemap : page(path)));
    await newStore().crawl(site.url(), { sitemaps: true });
    expect(site.paths()).toEqual(['/', '/1', '/0.5', '/0.1']);
  });
});

describeOnBothStores('priority between hosts, with one request at a time', (newStore) => {
  // One reading of a queue holds this many, so that no host loses turns to a slow store.
  const PAGES = 12;

  /** Three hosts and their seeds. `order` holds the host of each page request. */
  async function threeHosts() {
    const order = [];
    const serve = (host) => (path) => {
      if (path === '/robots.txt') return 404;
      order.push(host);
      return page(`${host}${path}`);
    };
    const sites = await Promise.all([1, 2, 3].map((host) => startSite(serve(host), { host })));
    const seedsOf = (site) => Array.from({ length: PAGES }, (_, i) => site.url(`/${i}`));
    return { order, sites, seeds: sites.map(seedsOf) };
  }

  /** While the favoured host is served, each of the others has clearly fewer turns. */
  function expectFavoured(order, favoured, mostForOthers) {
    const meanwhile = order.slice(order.indexOf(favoured), order.lastIndexOf(favoured));
    for (const other of [1, 2, 3].filter((host) => host !== favoured)) {
      const turns = meanwhile.filter((host) => host === other).length;
      expect(turns).toBeLessThan(mostForOthers);
    }
    expect(order).toHaveLength(3 * PAGES);
  }

  test('comes from --priority', async () => {
    const { order, seeds } = await threeHosts();
    await newStore().crawl(seeds.flat(), { concurrency: 1, priority: '127.0.0.3=10' });
    expectFavoured(order, 3, PAGES / 2);
  });

  test('comes from the seeds', async () => {
    const { order, seeds } = await threeHosts();
    const weighted = seeds.flatMap((urls, i) => urls.map((url) => ({ url, priority: i === 1 ? 10 : 1 })));
    await newStore().crawl(weighted, { concurrency: 1 });
    expectFavoured(order, 2, PAGES / 2);
  });

  test('decides which hosts a worker takes first when it cannot hold them all', async () => {
    const sites = await Promise.all(
      Array.from({ length: 20 }, (_, i) => startSite({ '/': page(`${i}`) }, { host: 11 + i })),
    );
    await newStore().crawl(
      sites.map((site) => site.url()),
      { concurrency: 1, priority: '127.0.0.30=10' },
    );
    const firstAsked = sites.toSorted((a, b) => a.requests[0].at - b.requests[0].at).slice(0, 8);
    expect(firstAsked.map(({ hostname }) => hostname)).toContain('127.0.0.30');
  });

  test('comes from how many other hosts link to it', async () => {
    const { order, sites, seeds } = await threeHosts();
    const linking = (host) => startSite({ '/': page(`linker ${host}`, sites[2].url(`/from-${host}`)) }, { host });
    const linkers = await Promise.all(Array.from({ length: 16 }, (_, i) => linking(10 + i)));
    const store = newStore();
    await store.crawl([...linkers.map((site) => site.url()), sites[2].url('/0')]);
    order.length = 0;
    await store.crawl(seeds.flat(), { cycle: 'next', concurrency: 1 });
    expectFavoured(order, 3, PAGES * 0.75);
  });
});

test('hosts that all want the one slot get it in proportion to their priority, so none starves', async () => {
  const slots = new Semaphore(1);
  const turns = [];
  async function keepAsking(priority) {
    while (turns.length < 444) {
      await slots.take(priority);
      turns.push(priority);
      slots.give();
    }
  }
  await Promise.all([100, 10, 1].map(keepAsking));
  for (const priority of [100, 10, 1]) {
    expect(Math.abs(turns.filter((each) => each === priority).length - 4 * priority)).toBeLessThanOrEqual(2);
  }
});
