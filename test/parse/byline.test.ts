import { expect, test } from 'vitest';
import { bylineOf } from '../../src/parse/dom/byline.ts';
import { isoDate } from '../../src/parse/dom/dates.ts';

const ld = (value) => `<script type=application/ld+json>${JSON.stringify(value)}</script>`;
const post = (name, day) => `<article><a rel=author>${name}</a><time datetime=2026-03-0${day}></time></article>`;

test.each([
  [
    'JSON-LD, before meta',
    `<meta name=author content=Site>${ld({ '@type': 'NewsArticle', author: [{ name: 'Ann O&#39;Lee' }, 'Bo Ek'], datePublished: '2026-03-01' })}`,
    "Ann O'Lee, Bo Ek",
    '2026-03-01',
  ],
  [
    'a graph',
    ld({
      '@graph': [
        { '@type': ['BlogPosting'], author: { '@id': '#p' } },
        { '@id': '#p', name: 'Ann' },
      ],
    }),
    'Ann',
    null,
  ],
  [
    'meta',
    '<meta name=citation_author content=Ann><meta name=citation_author content=Bo><meta name=DC.date content=2026/3/1>',
    'Ann, Bo',
    '2026-03-01',
  ],
  [
    'microdata',
    '<p itemprop=author>Editor <b itemprop=name>Ann</b><meta itemprop=datePublished content=2026-03-01>',
    'Ann',
    '2026-03-01',
  ],
  [
    'classes',
    '<span class=author>By Ann Lee</span><span class=post-date>1st March 2026</span>',
    'Ann Lee',
    '2026-03-01',
  ],
  ['a post with comments', `${post('Ann', 1)}<div id=comments>${post('Bo', 2)}</div>`, 'Ann', '2026-03-01'],
  ['a line under the title', '<h1>Tides</h1><p>By <a href=/a>Ann Lee</a> • March 1, 2026</p>', 'Ann Lee', '2026-03-01'],
  [
    'no sentence',
    '<h1>Tides</h1><p>By Monday the quay, built on 1 March 1926, is dry.<p>Updated on March 2, 2026',
    null,
    null,
  ],
  ['no listing', post('Ann', 1) + post('Bo', 2), null, null],
  ['no review', ld({ '@type': 'Review', author: 'Ann', datePublished: '2026-03-01' }), null, null],
  ['no address', '<meta property=article:author content=https://a.test/ann>', null, null],
  ['no revision', '<article><time class=updated datetime=2026-03-01></time></article>', null, null],
  ['no malformed value', ld([null, { '@type': 'Article', author: [null, [7]], datePublished: {} }]), null, null],
])('the byline comes from %s', (_, html, author, publishedAt) =>
  expect(bylineOf(html)).toEqual({ author, publishedAt }),
);

test.each([
  ['2026-03-01T00:30:00+0100', '2026-02-28T23:30:00.000Z'],
  ['2026-03-01 10:00', '2026-03-01'],
  ['Sun, 01 Mar 2026 10:00:00 GMT', '2026-03-01T10:00:00.000Z'],
  ['Published Sept. 3, 2026', '2026-09-03'],
  ['20260301', '2026-03-01'],
  ['2026-02-30', null],
  ['03/04/2026', null],
  ['0001-01-01T00:00:00Z', null],
])('the date %s is %s', (stated, expected) => expect(isoDate(stated)).toBe(expected));
