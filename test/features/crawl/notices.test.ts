import { expect, test } from 'vitest';
import { collect, movableClock, newStore } from '../../support/crawl.ts';
import { page, startSite } from '../../support/site.ts';

const codesOf = ({ notices }) => notices.map(({ code }) => code);

async function run(store, seed, options = {}) {
  const crawl = await store.open(options);
  await crawl.seed([seed]);
  return collect(crawl.run());
}

test.each([
  ['robots.txt', { '/robots.txt': 'User-agent: *\nDisallow: /' }, {}, 'line 2: Disallow: /'],
  ['the address guard', {}, { allowNet: [] }, '--allow-net'],
  ['its status', { '/': 403 }, {}, 'answered 403'],
  ['noindex', { '/': '<meta name=robots content=noindex>' }, {}, 'says noindex'],
])('a run says that its seed was refused by %s', async (_, pages, options, cause) => {
  const [site, store] = [await startSite(pages), newStore()];
  expect(await run(store, site.url(), options)).toEqual([]);
  expect(store.notices.at(-1)).toMatchObject({ code: 'seed-failed', message: expect.stringContaining(cause) });
});

test('a run says that the crawl had already finished', async () => {
  const [site, store] = [await startSite({ '/': page('Home') }), newStore()];
  expect(await run(store, site.url())).toHaveLength(1);
  expect(codesOf(store)).toEqual([]);
  expect(await run(store, site.url())).toEqual([]);
  expect(codesOf(store)).toEqual(['already-finished']);
});

test.each([
  [{ contact: 'ops@example.com' }, 0],
  [{}, 1],
])('a worker whose schedule has the settings %j warns of no contact %i times', async (settings, warnings) => {
  const [site, store, clock] = [
    await startSite({ '/': page('Home', '/a'), '/a': page('A') }),
    newStore(),
    movableClock(),
  ];
  const crawl = await store.open({ contact: [], clock });
  await crawl.addSchedule('daily', { cron: '0 2 * * *', urls: site.url(), settings });
  clock.move(86_400_000);
  await crawl.work();
  expect(site.paths()).toEqual(['/', '/a']);
  expect(codesOf(store).filter((code) => code === 'no-contact')).toHaveLength(warnings);
});
