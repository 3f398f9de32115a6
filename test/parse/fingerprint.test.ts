import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isNearDuplicate } from '../../src/parse/fingerprint/near-duplicate.ts';
import { readPage } from '../../src/parse/read-page.ts';
import { read, words } from './page-samples.ts';

describe('the text and markup hashes', () => {
  const page = `<title>Tea</title><meta name=description content=Hot><base href=/a/><script nonce=1>one()</script>
    <style>p{}</style><!-- 12 ms --><p class=x>Green tea &amp; cake. <a href=/more>More</a><input value=token1>
    <html lang=en><link rel=canonical href=/tea><meta property=price content=3><meta itemprop=sku content=A1>
    <meta property=csp-nonce content=n1><meta name=csrf-token content=t1><link itemprop=stock href=/InStock>
    <script type=application/ld+json>{"cups":2}</script><template><meta property=draft content=d1></template>
    <pre>if hot:
  pour()

sip()</pre>`;
  const hashes = ({ fingerprint }) => fingerprint.textHash + fingerprint.markupHash;
  const sameAfter = (from, to) => hashes(read(page)) === hashes(read(page.replace(from, to)));

  test.each([
    ['nonce=1', 'nonce=2'],
    ['one()', 'two()'],
    ['p{}', 'b{}'],
    ['12 ms', '9 ms'],
    ['class=x', 'id=y'],
    ['token1', 'token2'],
    ['Green tea', ' <b>Green</b>\n  tea'],
    ['&amp;', '&#38;'],
    ['=n1', '=n2'],
    ['=t1', '=t2'],
    ['=d1', '=d2'],
    ['hot:\n', 'hot:\r\n'],
    ['if hot', '<b>if</b> <i>hot</i>'],
  ])('are kept when %j becomes %j', (from, to) => expect(sameAfter(from, to)).toBe(true));

  test.each([
    ['Tea', 'Teas'],
    ['Hot', 'Cold'],
    ['Green', 'green'],
    ['cake.', 'cake!'],
    ['/more', '/less'],
    ['/a/', '/b/'],
    ['lang=en', 'lang=de'],
    ['/tea', '/chai'],
    ['content=3', 'content=4'],
    ['A1', 'A2'],
    ['InStock', 'SoldOut'],
    [':2}', ':3}'],
    ['  pour', '   pour'],
    ['  pour', '\tpour'],
    ['  pour()\n\nsip', 'pour()\n\n  sip'],
    ['\n\nsip', '\nsip'],
    ['if hot', 'if  hot'],
  ])('change when %j becomes %j', (from, to) => expect(sameAfter(from, to)).toBe(false));
});

test('shingles are of three words in order, whatever the case, punctuation and markup', () => {
  const shingles = (markup) => [...read(markup).fingerprint.shingles];
  expect(shingles('one two three four')).toHaveLength(2);
  expect(shingles('<nav>One,</nav> “two”&nbsp;<a href=x>three</a><p>f<b>ou</b>r')).toEqual(
    shingles('one two three four'),
  );
  expect(shingles('two one three')).not.toEqual(shingles('one two three'));
  expect(shingles('日本語の、文章')).toHaveLength(4);
  expect(shingles('один два три')).toHaveLength(1);
  expect(shingles('a '.repeat(400_000))).toHaveLength(399_998);
});

test('a word has one hash wherever it lies, and long words differ by their last letter', () => {
  const long = 'Donaudampfschifffahrtsgesellschaftskapitän';
  const last = (markup) => read(markup).fingerprint.shingles.at(-1);
  const shifted = Array.from({ length: 70 }, (_, i) => last(`${'x'.repeat(i)} ${long} 한글 exactlysixteenxx`));
  expect(new Set(shifted).size).toBe(1);
  expect(last(`${long}s 한글 exactlysixteenxx`)).not.toBe(shifted[0]);
  expect(last(`${long} 한글 exactlysixteenxy`)).not.toBe(shifted[0]);
});

test.each([
  ['a<p>', 1],
  ['a<a>', 1],
  ['a日', 2],
  ['&nGt;', 0],
])('a page of nothing but %s fits, in the shared memory and beyond it', (unit, wordsEach) => {
  for (const size of [4 * 2 ** 20, 5 * 2 ** 20]) {
    const count = Math.floor(size / Buffer.byteLength(unit));
    const { shingles } = read(unit.repeat(count)).fingerprint;
    expect(shingles.length).toBe(Math.max(0, count * wordsEach - 2));
    expect(new Set(shingles).size).toBe(wordsEach);
  }
});

test('the SimHash has the bits that most hashes have', () => {
  const agrees = (seed, count) => {
    const { shingles, near } = read(
      `<p>${Array.from({ length: count }, (_, i) => `w${seed + i}`).join(' ')}`,
    ).fingerprint;
    const hashes = [...new Set(shingles)];
    let expected = 0;
    for (let bit = 0; bit < 32; bit++) {
      if (hashes.filter((hash) => (hash >>> bit) & 1).length * 2 > hashes.length) expected |= 1 << bit;
    }
    expect(near.sketch.readInt32LE(0)).toBe(expected);
  };
  fc.assert(fc.property(fc.nat(), fc.integer({ min: 62, max: 3000 }), agrees), { seed: 4 });
});

describe('near-duplicates', () => {
  const article = `<p>${words(1, 300)}<p>${words(2, 300)}`;
  const items = (seed, count, wrap) => Array.from({ length: count }, (_, i) => wrap(words(seed + i, 3))).join('');
  const linkList = (seed, count) => items(seed, count, (text) => `<li><a href=/x>${text}</a>`);
  const han = (seed, count) =>
    words(seed, count).replace(/(.)(.)\S* ?/g, (_, a, b) =>
      String.fromCharCode(0x4e00 + a.charCodeAt(0) * 26 + b.charCodeAt(0)),
    );
  const match = (a, b) =>
    Boolean(a && b && a.keys.some((key) => b.keys.includes(key)) && isNearDuplicate(a.sketch, b.sketch));
  const marks = (a, b) => match(read(a).fingerprint.near, read(b).fingerprint.near);

  test.each([
    ['a date', `<p>3 May 2025${article}`, `<p>17 June 2026${article}`],
    ['an advertisement', `${article}<p>${words(3, 20)}`, `<p>${words(4, 20)}${article}`],
    ['their menus', `<nav>${linkList(100, 300)}</nav>${article}`, `${article}<aside>${words(5, 500)}</aside>`],
    ['a title', `<title>Monday</title>${article}`, `<title>Tuesday</title>${article}`],
    ['a date, without spaces', `<p>${han(6, 600)}五月三日`, `<p>${han(6, 600)}六月九日`],
    ['a date, after an unclosed menu', `<header>${article} today`, `<header>${article} yesterday`],
  ])('are pages that differ in %s', (_, a, b) => expect(marks(a, b)).toBe(true));

  test.each([
    ['links', linkList(100, 1000)],
    ['a nav element', `<nav>${words(7, 3000)}</nav>`],
    ['plain items', items(100, 1000, (text) => `<li>${text}`)],
    ['one plain paragraph', `<div>${words(7, 3000)}</div>`],
  ])('are not different pages that share a menu of %s', (_, menu) => {
    const prints = Array.from({ length: 20 }, (_, i) => read(`${menu}<p>${words(5000 + i, 50)}`).fingerprint.near);
    expect(prints.filter((a, i) => prints.slice(0, i).some((b) => match(a, b)))).toEqual([]);
  });

  test.each([
    ['listings under one notice', `<p>${words(8, 80)}${linkList(100, 20)}`, `<p>${words(8, 80)}${linkList(200, 20)}`],
    [
      'products on one template',
      `<title>A</title>${article}<p>${words(9, 10)}`,
      `<title>B</title>${article}<p>${words(10, 10)}`,
    ],
    [
      'pages whose own text repeats',
      `${article}<p>${`${words(9, 50)} `.repeat(4)}`,
      `${article}<p>${`${words(10, 50)} `.repeat(4)}`,
    ],
    ['short pages', `<p>${words(11, 40)} a`, `<p>${words(11, 40)} b`],
  ])('are not %s', (_, a, b) => expect(marks(a, b)).toBe(false));

  test('plain text is compared too', () => {
    const fingerprint = (text) => readPage(Buffer.from(text), 'text', null).fingerprint.near;
    expect(match(fingerprint(`${words(12, 500)}\nMonday`), fingerprint(`${words(12, 500)}\nTuesday`))).toBe(true);
  });

  test('keys fit the store, and unrelated pages share none', () => {
    const keys = Array.from({ length: 500 }, (_, seed) => read(words(seed, 80)).fingerprint.near.keys).flat();
    expect(new Set(keys).size).toBe(2000);
    expect(keys.filter((key) => !Number.isInteger(key) || key < 0 || key >= 2 ** 48)).toEqual([]);
  });

  test('a sketch of format 1, whose parities are twice as long, is still compared', () => {
    const { sketch } = read(`${article}<p>Monday`).fingerprint.near;
    const mask = Buffer.alloc(64, 0x5a);
    const doubled = (start) => [sketch.subarray(start, start + 64).map((byte) => byte ^ 0x5a), mask];
    const whole = Buffer.concat([sketch.subarray(0, 16), ...doubled(16), ...doubled(80)]);
    expect(isNearDuplicate(whole, read(`${article}<p>Tuesday`).fingerprint.near.sketch)).toBe(true);
    expect(isNearDuplicate(whole, read(`<p>${words(3, 600)}`).fingerprint.near.sketch)).toBe(false);
  });

  test('a damaged sketch matches nothing', () => {
    expect(isNearDuplicate(read(article).fingerprint.near.sketch, Buffer.alloc(3))).toBe(false);
  });
});
