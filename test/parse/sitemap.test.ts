import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MAX_SITEMAP_BYTES, MAX_SITEMAP_URLS } from '../../src/core/limits.ts';
import { looksLikeSitemap, readSitemap } from '../../src/parse/sitemap/sitemap.ts';

const A = 'http://a.test/a';
const B = 'http://a.test/b';
const urlset = (...locs) => `<urlset>${locs.map((loc) => `<url><loc>${loc}</loc></url>`).join('')}</urlset>`;
const read = (body) => readSitemap(Buffer.from(body));
const locsOf = async (body) => (await read(body)).entries.map(({ loc }) => loc);
const many = (count) => Array.from({ length: count }, (_, i) => `${A}${i}`);

describe.each([
  ['a urlset', `<?xml version="1.0"?><?xml-stylesheet href="s"?><!-- <html> -->${urlset(A, B)}`],
  ['spaces, CDATA and no end', `\n\n${urlset(`\n ${A}\n`, `<![CDATA[${B}]]>`).slice(0, -9)}`],
  ['capitals and unclosed elements', `<URLSET><URL><LOC>${A}<lastmod>2020<url><loc>${B}</loc>`],
  ['a prefix', urlset(A, B).replace(/<\/?/g, '$&sm:')],
  ['no url elements', `<urlset><loc>${A}</loc><loc>${B}</loc></urlset>`],
  [
    'extensions',
    `<urlset><url><image:image><image:loc>/i</image:loc></image:image><image><loc>/j</loc></image>
     <xhtml:link href="/k"/><loc>${A}</loc></url><url><link href="/l"/><loc>${B}</loc></url></urlset>`,
  ],
  ['a text list', `\ufeff${A}\r\n\r\n  ${B}`],
  ['RSS', `<rss><channel><link>/</link><item><link>${A}</link></item><item><guid>${B}</guid></item></channel></rss>`],
  ['RSS 1.0', `<rdf:RDF xmlns="http://purl.org/rss/1.0/"><item><link>${A}</link></item><item><link>${B}</link></item>`],
  ['Atom', `<feed><entry><link rel="edit" href="/e"/><link href="${A}"/></entry><entry><link href="${B}"/></entry>`],
])('%s', (_, text) => {
  test.each([
    ['plain', Buffer.from(text)],
    ['gzipped', gzipSync(text)],
    ['in UTF-16LE', Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['in UTF-16BE without a mark', Buffer.from(text.replace('\ufeff', ''), 'utf16le').swap16()],
  ])('%s', async (_, body) => {
    expect(looksLikeSitemap(body, A)).toBe(true);
    expect(await locsOf(body)).toEqual([A, B]);
    expect(await read(body)).toMatchObject({ recognised: true, cutShort: false });
  });
});

test('an index lists sitemaps', async () => {
  const { entries } = await read(`<br/><b>Warning</b>: slow query\n<sitemapindex><sitemap><loc>${A}</loc></sitemap>`);
  expect(entries).toEqual([{ loc: A, isSitemap: true, lastmod: null, priority: null }]);
});

test.each([
  ['2024-03-07', '0.8', '2024-03-07T00:00Z', 0.8],
  ['2024-03-07T10:00:00+02:00', '0', '2024-03-07T08:00Z', 0],
  ['2024-03-07 10:00:00', '0,5', '2024-03-07T10:00Z', 0.5],
  ['Thu, 07 Mar 24 10:00:00 +0100', '7', '2024-03-07T09:00Z', null],
  ['7 March 2024', '', '2024-03-07T00:00Z', null],
  ['version 2', 'high', null, null],
])('lastmod %j and priority %j', async (date, rank, time, priority) => {
  const { entries } = await read(`<urlset><url><priority>${rank}</priority><lastmod>${date}</lastmod><loc>${A}</loc>`);
  expect(entries).toMatchObject([{ lastmod: time && Date.parse(time), priority }]);
});

test("only XML's own entities are decoded, and a bare ampersand stays", async () => {
  const locs = ['/?a&amp;b&#38;c', '/?a=1&copy=2&b', '/&big;', '<![CDATA[/?a&amp;b]]>'];
  const text = `<!DOCTYPE urlset [<!ENTITY big "text">]>${urlset(...locs)}`;
  expect(looksLikeSitemap(Buffer.from(text), A)).toBe(true);
  expect(await locsOf(text)).toEqual(['/?a&b&c', '/?a=1&copy=2&b', '/&big;', '/?a&amp;b']);
});

test('a declared encoding is used', async () => {
  const body = Buffer.from(`<?xml version="1.0" encoding="ISO-8859-1"?>${urlset('/café')}`, 'latin1');
  expect(await locsOf(body)).toEqual(['/café']);
});

test.each(['', 'Just prose.', `<!doctype html><html><body>${urlset(A)}`, '<svg/>', `{"url":"${A}"}`, '\x1f\x8bjunk'])(
  '%j is no sitemap',
  async (text) => {
    const body = Buffer.from(text, 'latin1');
    expect(looksLikeSitemap(body, 'http://a.test/sitemap.xml')).toBe(false);
    expect(await read(body)).toMatchObject({ entries: [], recognised: false });
  },
);

test('a seed that is prose with URLs, or a lone URL, is a page', () => {
  expect(looksLikeSitemap(Buffer.from(`${A}\n${B}\nare worth a look`), A)).toBe(false);
  expect(looksLikeSitemap(Buffer.from(A), A)).toBe(false);
  expect(looksLikeSitemap(Buffer.from(A), 'http://a.test/urls.txt')).toBe(true);
});

test('gzip that breaks off or has text after it gives its whole URLs', async () => {
  const urls = many(5000);
  for (const text of [urlset(...urls), urls.join('\n')]) {
    const locs = await locsOf(gzipSync(text).subarray(0, -2000));
    expect(locs.length).toBeGreaterThan(3000);
    expect(locs).toEqual(urls.slice(0, locs.length));
    expect(await locsOf(Buffer.concat([gzipSync(text), Buffer.from('<!-- cached -->')]))).toEqual(urls);
  }
  expect(await locsOf(gzipSync(urlset(A, B)).subarray(0, -8))).toEqual([A, B]);
  expect(await locsOf(Buffer.concat([gzipSync(urlset(A, B)), Buffer.from('<!-- cached -->')]))).toEqual([A, B]);
});

test.each([0, 1])('the limit on URLs, plus %i', async (extra) => {
  const urls = many(MAX_SITEMAP_URLS + extra);
  for (const text of [urlset(...urls), urls.join('\n')]) {
    const { entries, cutShort } = await read(text);
    expect([entries.length, cutShort]).toEqual([MAX_SITEMAP_URLS, extra > 0]);
  }
});

test('the limit on size counts decoded bytes', async () => {
  const megabyte = gzipSync(Buffer.alloc(1 << 20, 'x'));
  const filler = Array(MAX_SITEMAP_BYTES >> 20).fill(megabyte);
  const result = await read(Buffer.concat([gzipSync(`${A}\n`), ...filler, gzipSync(`\n${B}\n`)]));
  expect(result).toMatchObject({ entries: [{ loc: A }], cutShort: true });
});

test('other work runs during the reading', async () => {
  let ran = false;
  setImmediate(() => (ran = true));
  await read(many(5000).join('\n'));
  expect(ran).toBe(true);
});

test.each([
  ['nesting', '<a>'.repeat(200_000)],
  ['a comment', `<!--${'x'.repeat(200_000)}`],
  [
    'attributes',
    `<a ${many(1000)
      .map((_, i) => `a${i}="1"`)
      .join(' ')}`,
  ],
  [
    'element names',
    many(2000)
      .map((_, i) => `<a${i}/>`)
      .join(''),
  ],
])('endless %s ends the reading', async (_, rest) => {
  expect(await read(urlset(A) + rest)).toMatchObject({ entries: [{ loc: A }], cutShort: true });
});

test('no bytes throw, and entries are storable', async () => {
  const marks =
    '<urlset> <feed> <url> <loc> </loc> </url> <entry> <link href=" > < </ <![CDATA[ ]]> <!-- <? <! & &#0; &#xD800;';
  const words = [
    ...marks.split(' '),
    '<__proto__>',
    '<constructor>',
    ' __proto__="a"',
    ' hasOwnProperty=a',
    A,
    '\n',
    '\0',
    ' ',
  ];
  const part = fc.oneof(
    { weight: 6, arbitrary: fc.constantFrom(...words).map((word) => Buffer.from(word)) },
    fc.uint8Array(),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(part, { maxLength: 40, size: 'max' }), fc.option(fc.nat()), async (parts, damage) => {
      const body = damage === null ? Buffer.concat(parts) : gzipSync(Buffer.concat(parts));
      if (damage % 2) body[damage % body.length] ^= 0x55;
      expect(looksLikeSitemap(body, A)).toBeTypeOf('boolean');
      expect((await locsOf(body)).join(' ')).not.toMatch(/[\0\p{Surrogate}]/u);
    }),
    { seed: 5, numRuns: 600 },
  );
});

test('xml:base holds for its element and what is inside', async () => {
  const feed = `<feed xml:base="../blog/"><entry xml:base="2024/"><link href="a"/></entry><entry><link href="b"/></entry>
    <entry><link xml:base="http://b.test/x/" href="c"/></entry><entry><link href="${A}"/></entry></feed>`;
  const { entries } = await readSitemap(Buffer.from(feed), 'http://a.test/feeds/all.xml');
  expect(entries.map(({ loc }) => loc)).toEqual([
    'http://a.test/blog/2024/a',
    'http://a.test/blog/b',
    'http://b.test/x/c',
    A,
  ]);
  expect(await locsOf('<urlset xml:base="http://a.test/"><url><loc>a</loc></url></urlset>')).toEqual([A]);
});

test.each([5000, 70_000])('a URL of %i characters is counted as left out', async (length) => {
  const long = A + 'x'.repeat(length);
  for (const body of [urlset(long, B), `${long}\n${B}`]) {
    expect(await read(body)).toMatchObject({ entries: [{ loc: B }], tooLong: 1 });
  }
});
