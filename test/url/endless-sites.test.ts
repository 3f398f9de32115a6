import { hash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { UrlPatterns } from '../../src/url/patterns.ts';
import { at } from './at.ts';
import { crawlHtml, drawing, prose } from './simulated-crawl.ts';

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const anchors = (targets) => targets.map((target) => `<a href="${target}">more</a>`).join(' ');
const texts = new Map();
const text = (key, words) =>
  texts.get(`${key} ${words}`) ?? texts.set(`${key} ${words}`, prose(key, words)).get(`${key} ${words}`);
const framed = (body, targets) => `<nav>${text('menu', 60)}</nav><p>${body}</p>${anchors(targets)}`;
const hex = (key) => hash('md5', String(key));
const uuid = (key) => hex(key).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
const base64 = (key) => hash('md5', String(key), 'base64url');
const realPages = (paths) => new Set(paths.flatMap((path) => /\bn(\d+)\b/.exec(path)?.[1] ?? [])).size;
const numberOf = (path) => Number(/\bn(\d+)\b/.exec(path)?.[1] ?? 0);

/** `link` gets a page's name, and a number that is new in each reply. */
const sessions = (link, { pages = 200, extra = () => '' } = {}) => {
  let replies = 0;
  return (path) => {
    const number = numberOf(path);
    const targets = times(10, (k) => link(`n${(number * 10 + k + 1) % pages}`, replies * 10, k));
    return framed(`${text(number, 280)}<p>${extra(++replies)}`, targets);
  };
};

const FILTERS = ['red', 'blue', 'small', 'large', 'wool', 'silk', 'new', 'sale'].flatMap((name) => [
  name,
  `not${name}`,
]);
const shop =
  (link, item = '/item/n') =>
  (path) => {
    if (path.startsWith(item)) return framed(text(path, 280), ['/']);
    const chosen = FILTERS.filter((filter) => path.split(/%7C|[^a-z]/).includes(filter));
    const page = Number(/^\/all\/(\d+)/.exec(path)?.[1] ?? 0);
    const draw = drawing(path);
    // The last products are in no filter, so only the plain listing leads to them.
    const shown = times(20, (k) => (chosen.length > 0 ? draw(360) : page * 20 + k));
    const toggled = FILTERS.map((one) => link(FILTERS.filter((each) => chosen.includes(each) !== (each === one))));
    const list = shown.map(
      (n) => `<h3><a href="${item}${n}">${text(`name${n}`, 3)}</a></h3><p>${text(`about${n}`, 40)}`,
    );
    return framed(list.join(''), [...toggled, `/all/${(page + 1) % 20}`]);
  };

function catchAll(linksOf, teasers) {
  const draw = drawing('teasers');
  return (path) => framed(`Not found. Try: ${text(`teaser${draw(teasers)}`, 40)}`, linksOf(path));
}

const tree = (pages, pathOf, bodyOf = (n) => prose(n, 20)) => {
  const paths = times(pages, (n) => (n === 0 ? '/' : pathOf(n)));
  const numbers = new Map(paths.map((path, n) => [path, n]));
  return (path) => framed(bodyOf(numbers.get(path)), paths.slice(numbers.get(path) * 4 + 1, numbers.get(path) * 4 + 5));
};

describe('a host that is released every 50 pages', () => {
  const releaseEvery = 50;

  test.each([
    ['an id in the first segment', () => sessions((name, id) => `/${hex(id)}/page/${name}`), 200, 600],
    ['an id for each link, at its end', () => sessions((name, id, k) => `/${name}/${uuid(id + k)}`), 200, 600],
    ['an id within a file name', () => sessions((name, id) => `/a/${name}.${base64(id)}.html`), 200, 700],
    ['a parameter of unknown name', () => sessions((name, id) => `/?p=${name}&v=${1e9 + id}`), 200, 600],
    ['an id beside a real one', () => sessions((name, id) => `/${hex(id)}/${hex(name)}/${name}`), 200, 700],
    ['two ids', () => sessions((name, id) => `/${hex(id)}/${name}?t=${hex(id + 1)}`), 200, 900],
    ['ids that the page shows', () => sessions((name, id) => `/${hex(id)}/${name}`, { extra: uuid }), 200, 600],
    [
      'ids on pages with a changing advert',
      () => sessions((name, id) => `/${hex(id)}/${name}`, { extra: (reply) => text(`advert${reply % 23}`, 20) }),
      200,
      900,
    ],
    ['ids on a larger site', () => sessions((name, id) => `/${hex(id)}/${name}`, { pages: 900 }), 900, 2700],
    ['filters as segments', () => shop((chosen) => `/shop/${chosen.join('/')}`), 400, 1600],
    ['filters at the root', () => shop((chosen) => `/${chosen.join('/')}`), 400, 4000],
    ['filters in one segment', () => shop((chosen) => `/shop/${chosen.join('-')}`, '/shop/item-n'), 400, 1600],
    ['filters in one parameter', () => shop((chosen) => `/shop?f=${chosen.join(',')}`), 400, 1600],
    ['filters parted by escapes', () => shop((chosen) => `/shop?f=${chosen.join('%7C')}`), 400, 1600],
    ['a catch-all with relative links', () => catchAll(() => ['news/', 'shop/', 'blog/', 'help/'], 1e9), 0, 900],
    [
      'a catch-all that builds links from its path',
      () => catchAll((path) => ['news/', 'shop/', 'blog/', 'help/'].map((name) => path + name), 1e9),
      0,
      900,
    ],
    ['a catch-all with links to files', () => catchAll(() => ['./news/all.html', 'shop/cart', 'a-z/'], 1e9), 0, 900],
    [
      'a catch-all that invents links',
      () => catchAll((path) => times(2, (i) => `/${prose(path + i, 1)}`), 300),
      0,
      1500,
    ],
  ])('ends soon on %s', (_, site, pages, atMost) => {
    const { fetched, cut, patterns } = crawlHtml(site(), releaseEvery, atMost + 1);
    expect(fetched.length).toBeLessThan(atMost);
    expect(realPages(fetched)).toBe(pages);
    const named = new UrlPatterns(patterns);
    expect(cut.filter(({ path }) => named.match(at(path)) === null)).toEqual([]);
  });

  const LEVELS = ['north', 'south', 'east', 'west'];
  const levels = (n) => (n === 0 ? '/' : `${levels((n - 1) >> 2)}${LEVELS[(n - 1) % 4]}/`);
  const inLanguage = (n) => `${text(`language${n % 30}`, 100)}<p>${prose(n, 10)}`;
  const albums = (path) => {
    const album = /^\/album\/(\d+)/.exec(path)?.[1];
    if (!album) return anchors(times(30, (n) => `/album/${n}`));
    return framed(
      text(album, 30),
      times(20, (n) => `/album/${album}/${hex(`${album} ${n}`)}`),
    );
  };
  const photo = (album, n) => `/${text(`name${album}`, 1)}/photo/${(album + 100) * 1000 + n}`;
  const photoOf = (path) => [Number(path.slice(-6, -3)) - 100, Number(path.slice(-3))];
  const galleries = (path) => {
    if (path === '/') return anchors(times(20, (album) => photo(album, 0)));
    const [album, n] = photoOf(path);
    return framed(text(album, 30), n < 5 ? [photo(album, n + 1)] : []);
  };
  const relatedPhotos = (path) => {
    if (path === '/') return galleries(path);
    const [album, n] = photoOf(path);
    return `<title>Photo ${n}</title>${framed(text(album, 30), n < 5 ? [photo((album + 1) % 20, n + 1)] : [])}`;
  };

  test('reaches every item when the first of each section has come again under another session id', () => {
    let replies = 0;
    const site = (path) => {
      const id = hex(replies++);
      if (path === '/') return anchors([`/${id}/new`, `/${id}/best`]);
      if (!path.includes('/photo/'))
        return framed(
          text(path.slice(33), 30),
          times(20, (album) => `/${id}${photo(album, 0)}`),
        );
      const [album, n] = photoOf(path);
      return framed(text(path.slice(-6), 30), n < 5 ? [`/${id}${photo(album, n + 1)}`] : []);
    };
    const { fetched } = crawlHtml(site, releaseEvery, 2000);
    expect(new Set(fetched.flatMap((path) => /photo\/\d+/.exec(path)?.[0] ?? [])).size).toBe(120);
  });

  test.each([
    ['galleries linked by "next"', galleries, 121],
    ['photographs that differ only in their titles', relatedPhotos, 121],
    ['pages with ids and numbers', tree(1200, (n) => `/${hex(n)}/page/${n}`), 1200],
    ['books with the same page numbers', tree(1200, (n) => `/${hex(Math.floor(n / 40))}/page/${n % 40}`), 1200],
    ['items in many languages', tree(1200, (n) => `/l${n % 30}/item/${uuid(n)}`, inLanguage), 1200],
    [
      'items of which half are gone',
      tree(
        1200,
        (n) => `/c${n % 40}/${hex(n)}`,
        (n) => (drawing(n)(2) ? prose(n, 20) : 'This item is gone'),
      ),
      1200,
    ],
    ['a deep tree with the same names at each level', tree(1365, levels), 1365],
    [
      'a numbered tree with relative links',
      (path) => framed(prose(path, 12), path.length < 15 ? ['p1/', 'p2/', 'p3/', 'p4/'] : []),
      1365,
    ],
    ['albums whose photographs have the same text', albums, 631],
  ])('crawls all of %s', (_, site, pages) => {
    const { fetched, cut, detector } = crawlHtml(site, releaseEvery, 2000);
    expect([fetched.length, cut]).toEqual([pages, []]);
    expect(JSON.stringify(detector.save()).length).toBeLessThan(50_000);
  });
});
