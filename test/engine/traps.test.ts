import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { newStore, outcomesOf } from '../support/crawl.ts';
import { links, prose, startSite } from '../support/site.ts';

const MENU = `<nav>${prose('menu', 120)}</nav>`;
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const anchors = (targets) => targets.map((target) => `<a href="${target}">more</a>`).join(' ');
const framed = (text, ...targets) => `<!doctype html>${MENU}<p>${text}</p>${anchors(targets)}`;
const numberIn = (path, otherwise = 0) => Number(/\d+/.exec(path)?.[0] ?? otherwise);
const draw = (key, below) => createHash('md5').update(key).digest().readUInt32LE() % below;
const token = () => randomBytes(16).toString('hex');

function calendar(locale, options) {
  const { format } = new Intl.DateTimeFormat(locale, { ...options, timeZone: 'UTC' });
  return (path) => {
    const month = numberIn(path, 24_300);
    const cells = times(35, (day) => `<td>${format(Date.UTC(2000, month - 24_000, day + 1))}<td>No events`);
    return framed(`<table>${cells.join('')}</table>`, `/cal?m=${month + 1}`, `/cal?m=${month - 1}`);
  };
}

const shop = (products, perPage, words) => (path) => {
  const shown = times(perPage, (i) => `<li>${prose(`product${draw(path + i, products)}`, words)}`);
  const filter = (i) => `/shop?sort=${draw(`s${path}${i}`, 9)}&colour=${draw(`c${path}${i}`, 9999)}`;
  return framed(shown.join(''), ...times(6, filter));
};
const explosion = shop(80, 12, 10);

function stamped(path) {
  const stamp = `${new Date(draw(path, 2e9) * 1000).toISOString()} by ${randomUUID()} in ${Math.random()} s`;
  return framed(`Served ${stamp}, request ${token()}, trace ${randomUUID()}`, `/next/${token()}`, `/next/${token()}`);
}

function echo(path) {
  const slug = (i) => `/${prose(path + i, 10).replaceAll(' ', '-')}`;
  return framed(`<h1>${path}</h1>Sorry, we could not find ${path} here.`, ...times(3, slug));
}

const sessions = (path) => framed(prose(path.split('?')[0]), ...times(5, (i) => `/${prose(i, 1)}?visitor=${token()}`));

/** `/` answers as any other path does. Every page has an ETag if `validates`. */
function startEndless(answer, validates = false) {
  return startSite((path) => (request) => {
    if (path === '/robots.txt') return 404;
    if (validates && request.headers['if-none-match']) return 304;
    return { body: answer(path), headers: validates ? { etag: '"1"' } : {} };
  });
}

// The budget only keeps a failing test short.
const GUARD = { maxPages: 1500 };

describe('a crawl ends by itself on', () => {
  test.each([
    ['relative links that repeat', () => framed('Docs', 'a/', 'img/', '../lib/v1/'), 400],
    ['a return address that nests', (path) => framed(prose(path), `/login?next=${encodeURIComponent(path)}`), 10],
    ['a query that gains values', (path) => framed(prose(path), `/f?${path.split('?')[1] ?? ''}&t=${token()}`), 20],
    ['session ids under an unknown name', sessions, 400],
    ['a calendar with the names of days and months', calendar('en', { dateStyle: 'full' }), 300],
    ['a calendar in German', calendar('de', { dateStyle: 'long' }), 300],
    ['a calendar in Japanese', calendar('ja', { dateStyle: 'long' }), 300],
    ['a calendar of numeric dates', calendar('sv', { dateStyle: 'short' }), 300],
    ['sorting and filtering names of one word', shop(200, 30, 1), 700],
    ['pages with a timestamp and tokens', stamped, 300],
    ['a catch-all that echoes its path', echo, 300],
    ['a catch-all that spells out its links', (path) => links(...times(9, (i) => `/help/${prose(path + i, 1)}`)), 300],
  ])('%s', async (_, answer, atMost) => {
    const site = await startEndless(answer);
    const crawl = await newStore().crawl(site.url(), GUARD);
    expect(site.paths().length).toBeLessThan(atMost);
    expect((await crawl.status()).reasons.skipped.trap).toBeGreaterThan(0);
  });

  test.each([
    ['whole pages', false],
    ['304', true],
  ])('a trap that answers a later cycle with %s', async (_, validates) => {
    const site = await startEndless(explosion, validates);
    const store = newStore();
    await store.crawl(site.url(), GUARD);
    const first = site.paths().length;
    await store.crawl(site.url(), { ...GUARD, cycle: 'second' });
    expect(site.paths().length - first).toBeGreaterThanOrEqual(first);
    expect(site.paths().length - first).toBeLessThan(first + 50);
  });
});

test('a fresh id in every path ends with each page reached, in each cycle', async () => {
  const pageOf = (path) => Number(/page\/(\d+)/.exec(path)?.[1] ?? 0);
  const site = await startEndless((path) => {
    const id = token();
    return framed(prose(`page${pageOf(path)}`), ...times(6, (k) => `/${id}/page/${(pageOf(path) * 6 + k + 1) % 60}`));
  });
  const store = newStore();
  const crawl = await store.crawl(site.url(), GUARD);
  const first = site.paths();
  const outcomes = await outcomesOf(crawl, site);
  const cut = Object.keys(outcomes).find((path) => outcomes[path] === 'skipped trap');
  const pattern = `${new URL(site.origin).host}/*/**`;
  expect((await crawl.why(site.url(cut))).detail).toBe(`pages like ${pattern} come again under each new id`);
  expect(first.length).toBeLessThan(170);

  await store.crawl(site.url(), { ...GUARD, cycle: 'second' });
  const second = site.paths().slice(first.length);
  expect([first, second].map((paths) => new Set(paths.map(pageOf)).size)).toEqual([60, 60]);
  expect(second.length).toBeLessThan(first.length + 50);
});

describe('no trap, and crawled whole in two cycles:', () => {
  const next = (path, last, prefix) => (numberIn(path) < last ? [`${prefix}${numberIn(path) + 1}`] : []);
  const listing = (path) =>
    framed(
      times(10, (i) => `<li>Item ${numberIn(path) * 10 + i}, added 2024-03-0${i}`).join(''),
      ...next(path, 500, '/list?page='),
    );
  const bareListing = (path) =>
    path.startsWith('/story')
      ? framed(prose(path))
      : framed(`Page ${numberIn(path)}`, `/story/${numberIn(path)}`, ...next(path, 250, '/list/'));
  const catalogue = (path) =>
    path.startsWith('/product')
      ? framed(`Product ${numberIn(path)} ${prose('template')}`)
      : framed(
          times(10, (i) => 1700 + numberIn(path) * 10 + i)
            .map((id) => `<a href="/product/${id}">Product ${id}</a>`)
            .join(' '),
          ...next(path, 49, '/shop/'),
        );
  test.each([
    ['a listing of 500 pages', listing, 501],
    ['a listing with no text, whose links lead to stories', bareListing, 502],
    ['products that differ only by a number', catalogue, 550],
    ['a run of 150 copies', (path) => framed('Not yet translated', ...next(path, 150, '/de/page-')), 151],
  ])('%s', async (_, answer, pages) => {
    const site = await startEndless(answer);
    const store = newStore();
    await store.crawl(site.url());
    expect(site.paths()).toHaveLength(pages);
    const crawl = await store.crawl(site.url(), { cycle: 'second' });
    expect(site.paths()).toHaveLength(2 * pages);
    expect((await crawl.status()).traps).toEqual([]);
  });

  test('seeds, whatever their shape and text', async () => {
    const site = await startEndless(() => framed('Nothing'));
    const seeds = times(220, (i) => site.url(`/a/a/a/a/lib/lib/lib/lib/${i}`));
    await newStore().crawl(seeds);
    expect(site.paths()).toHaveLength(220);
  });
});

test('why names the rule, status lists the pattern, and --not-trap overrides the cut', async () => {
  const site = await startEndless((path) =>
    framed('A photograph', '/x/y/x/y/up/up/up/up', `/photo/${Math.min(numberIn(path) + 1, 220)}`),
  );
  const store = newStore();
  const crawl = await store.crawl(site.url());
  const pattern = `${new URL(site.origin).host}/photo/*`;
  const cut = await crawl.why(site.url(`/photo/${site.paths().length}`));
  expect(cut).toMatchObject({ reason: 'trap', detail: `pages like ${pattern} stopped bringing new text` });
  expect((await crawl.why(site.url('/x/y/x/y/up/up/up/up'))).detail).toBe(
    'a path segment is repeated more than 3 times',
  );
  expect((await crawl.status()).traps).toMatchObject([{ pattern }]);

  const outcomes = await outcomesOf(await store.crawl(site.url(), { notTrap: pattern }), site);
  expect(Object.keys(outcomes).filter((path) => outcomes[path] === 'skipped trap')).toEqual(['/x/y/x/y/up/up/up/up']);
  expect(site.paths()).toHaveLength(221);
});
