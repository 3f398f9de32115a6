import { describe, expect, test } from 'vitest';
import { UrlPatterns } from '../../src/url/patterns.ts';
import { patternOf, TrapDetector } from '../../src/url/traps/trap-detector.ts';
import { at } from './at.ts';
import { crawl, drawing, prose, shinglesOf } from './simulated-crawl.ts';

const MENU = prose('menu', 300);
const FOOTER = prose('footer', 30);
const page = (text, links) => [`${MENU} ${text} ${FOOTER}`, links];
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const numberIn = (path, otherwise = 0) => Number(/\d+/.exec(path)?.[0] ?? otherwise);
const formatter = (options, locale = 'en') => new Intl.DateTimeFormat(locale, { ...options, timeZone: 'UTC' }).format;

const monthName = formatter({ month: 'long', year: 'numeric' });
function monthCalendar(path) {
  const month = numberIn(path, 24_300);
  const name = (offset) => monthName(Date.UTC(0, month + offset - 22_800));
  const days = times(28 + (month % 4), (day) => day + 1).join(' ');
  const text = `Events in ${name(0)} previous ${name(-1)} next ${name(1)} calendar for ${name(0)} ${days} No events`;
  return page(text, [`/cal?m=${month + 1}`, `/cal?m=${month - 1}`]);
}

function dayCalendar(locale) {
  const [long, month] = [formatter({ dateStyle: 'full' }), formatter({ month: 'long' }, locale)];
  const days = new Map();
  const link = (day) => {
    const date = new Date(day * 86_400_000);
    const path = `/cal/${date.getUTCFullYear()}/${month(date).toLowerCase()}/${date.getUTCDate()}`;
    days.set(path, day);
    return path;
  };
  return (path) => {
    const day = days.get(path) ?? 20_000;
    return page(`${long(day * 86_400_000)} has no events`, [link(day + 1), link(day - 1)]);
  };
}

const PRODUCTS = times(60, (i) => `${prose(`name${i}`, 3)} ${i} 99 ${prose(`blurb${i}`, 8)} add to cart`);
const explosion = (linkOf) => (path) => {
  const draw = drawing(path);
  const order = PRODUCTS.map((product) => [draw(1e6), product]).sort((a, b) => a[0] - b[0]);
  const shown = order.slice(0, 5 + draw(20)).map(([, product]) => product);
  return page(
    `${shown.length} results ${shown.join(' ')}`,
    times(12, () => linkOf(draw)),
  );
};
const byQuery = explosion((draw) => `/shop?sort=${draw(9)}&colour=${draw(99)}&size=${draw(99)}`);
const catchAll = (linkOf) => (path) =>
  page(
    `Sorry, ${path} was not found`,
    times(3, (i) => linkOf(prose(path + i, 2).split(' '))),
  );

const listing = (path) => {
  const number = numberIn(path);
  return page(
    times(10, (i) => `Item ${number * 10 + i} in stock`).join(' '),
    number < 500 ? [`/shop?page=${number + 1}`] : [],
  );
};
const copies = (folder) => (path) =>
  page('Not yet translated', numberIn(path) < 150 ? [`/manual/${folder}/page-${numberIn(path) + 1}`] : []);

describe.each([
  ['held throughout', Number.POSITIVE_INFINITY],
  ['released every 20 pages', 20],
])('a host that is %s', (_, releaseEvery) => {
  test.each([
    ['a calendar of months', monthCalendar, 'a.test/cal?*', 250],
    ['a calendar of days', dayCalendar('en'), 'a.test/cal/*/*/*', 250],
    ['a calendar in another language', dayCalendar('fi'), 'a.test/cal/**', 400],
    ['sorting and filtering in the query', byQuery, 'a.test/shop?*', 400],
    [
      'filtering in the path',
      explosion((draw) => `/shop/${prose(draw(30), 1)}/${prose(draw(999), 1)}`),
      'a.test/shop/**',
      400,
    ],
    ['a catch-all folder', catchAll(([word]) => `/help/${word}`), 'a.test/help/*', 250],
    ['a catch-all that wanders into new folders', catchAll(([a, b]) => `/${a}/${b}`), 'a.test/**', 250],
    ['pages without text', (path) => ['', [`/${numberIn(path) + 1}`]], 'a.test/*', 250],
  ])('ends on %s', (_, site, pattern, atMost) => {
    const { fetched, cuts, detector } = crawl(site, releaseEvery, 1500);
    expect(fetched.length).toBeLessThan(atMost);
    expect(cuts).toEqual([pattern]);
    expect(new UrlPatterns(cuts).match(at(fetched.at(-1)))).toBe(pattern);
    expect(JSON.stringify(detector.save()).length).toBeLessThan(16_000);
  });

  const product = (path) =>
    page(`${prose(path, 12)} add to cart`, numberIn(path) < 5000 ? [`/p/${numberIn(path) + 1}`] : []);
  const halfBarren = (path) =>
    page(numberIn(path) % 4 ? 'Empty' : prose(path), numberIn(path) < 999 ? [`/n/${numberIn(path) + 1}`] : []);
  test.each([
    ['a listing of 500 pages', listing, 501],
    ['5,000 products that share a template', product, 5001],
    ['a run of 150 copies', copies('de'), 151],
    ['pages of which one in four has news', halfBarren, 1000],
  ])('crawls all of %s', (_, site, count) => {
    const { fetched, cuts } = crawl(site, releaseEvery);
    expect([fetched.length, cuts]).toEqual([count, []]);
  });

  test('blocks traps and not their neighbours', () => {
    const site = (path) => {
      if (path === '/')
        return page('', ['/cal?m=24300', '/shop?page=1', '/shop?sort=1', '/manual/de/page-1', '/manual/fr/page-1']);
      if (path.startsWith('/manual')) return copies(path.split('/')[2])(path);
      return path.startsWith('/cal') ? monthCalendar(path) : path.includes('page=') ? listing(path) : byQuery(path);
    };
    const { fetched, cuts } = crawl(site, releaseEvery);
    expect(cuts.sort()).toEqual(['a.test/cal?*', 'a.test/shop?*']);
    expect(fetched).toEqual(expect.arrayContaining(['/shop?page=500', '/manual/de/page-150', '/manual/fr/page-150']));
    expect(fetched.length).toBeLessThan(1600);
  });
});

test.each([
  ['a calendar', monthCalendar],
  ['sorting and filtering', byQuery],
])('a host whose long delay releases it after every page ends on %s', (_, site) => {
  expect(crawl(site, 1, 1500).fetched.length).toBeLessThan(1000);
  expect(crawl(listing, 1).fetched).toHaveLength(501);
});

test('a detector that has read far more than it can hold still tells new text from a template', () => {
  const detector = new TrapDetector();
  const observe = (text) => detector.observe(at('/a'), shinglesOf(page(text, [])[0])).hasNoNewText;
  expect(times(300, (i) => observe(prose(i, 500)))).not.toContain(true);
  expect(times(100, (i) => observe(prose(`short${i}`, 20)))).not.toContain(true);
  expect(detector.save()).toBeUndefined();
  expect(observe('Nothing here')).toBe(true);
});

test('the saved state stays small on a host with many traps', () => {
  const detector = new TrapDetector();
  for (let trap = 0; trap < 60; trap++) {
    const target = at(`/${`${prose(trap, 1)}-`.repeat(100)}`);
    for (let i = 0; i < 200; i++) detector.observe(target, new Uint32Array());
    for (let i = 0; i < 5; i++) detector.observe(at('/news'), shinglesOf(prose(`${trap} ${i}`)));
  }
  expect(detector.blockingPattern(at('/any/other'))).not.toBeNull();
  expect(JSON.stringify(detector.save()).length).toBeLessThan(12_000);
});

test.each([
  ['/events/2024/March/07?view=day', 'a.test/events/*/*/*?*'],
  ['//a.test:81/caf%C3%A9/market-12.html?utm_source=x', 'a.test:81/caf%C3%A9/market-*.html'],
])('the pattern of %s is %s', (href, pattern) => expect(patternOf(at(href))).toBe(pattern));

test('a state without ids or words of URLs still blocks', () => {
  const detector = new TrapDetector({ scores: [['a.test/*', 5]], cuts: ['a.test/cal?*'], spared: [] });
  expect([detector.blockingPattern(at('/cal?m=1')), detector.sessionIdPattern(at('/cal?m=12345678'), null)]).toEqual([
    'a.test/cal?*',
    null,
  ]);
});
