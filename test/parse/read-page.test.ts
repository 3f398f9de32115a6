import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MAX_LINKS_PER_PAGE, MAX_TITLE_LENGTH } from '../../src/core/limits.ts';
import { storableText } from '../../src/core/text.ts';
import { htmlReader, textReader } from '../../src/parse/document-readers.ts';
import { robotsDirectives } from '../../src/parse/html/robots-rules.ts';
import { readPage } from '../../src/parse/read-page.ts';
import { read } from './page-samples.ts';

describe('links', () => {
  test.each([
    ['<a href="&#47;s?a=1&amp;b=2&copy=3&region=4">', ['/s?a=1&b=2&copy=3&region=4']],
    [`<A title="a>b" HREF = ' /one '><a href=/last>`, [' /one ', '/last']],
    ['<a data-href=/d href=/first href=/second rel=nofollow>', ['/first']],
    ['<script>"<a href=/s>"</script><!-- <a href=/c> --><textarea><a href=/t></textarea>', []],
    ['<frameset><frame src=/f></frameset>', ['/f']],
    ['<iframe src=/i></iframe><map><area href=/a></map><noscript><a href=/n></noscript>', ['/i', '/a', '/n']],
    ['<link rel=NEXT href=/n><link rel="prev x" href=/p><link rel=alternate href=/a>', ['/n', '/p', '/a']],
    ['<link rel="alternate stylesheet" href=/a.css><link rel=icon href=/i>', []],
    [`<meta content="0; URL='/next'" http-equiv=Refresh>`, ['/next']],
    ['<meta http-equiv=refresh content="2.5,/a"><meta http-equiv=refresh content="0;url = /b?c;d">', ['/a', '/b?c;d']],
    ['<meta http-equiv=refresh content=30><meta http-equiv=refresh content="soon; url=/x">', []],
    ['<div><svg><style></div><a href=/after>', ['/after']],
    ['<svg><a xlink:href=/s></a><a xlink:href=/old href=/new></a><use xlink:href=/u /></svg>', ['/s', '/new']],
    ['<a xlink:href=/html></a>', []],
    [
      '<template shadowrootmode=OPEN><a href=/1></a><template><a href=/no></template><a href=/2></template>',
      ['/1', '/2'],
    ],
    ['<template><template shadowrootmode=open><a href=/no></template><a href=/no></template><a href=/1>', ['/1']],
    ['<template shadowrootmode=x><a href=/no></template><template shadowrootmode=closed><a href=/1>', ['/1']],
    ['<a href=/whole><a href="/cut', ['/whole']],
  ])('%s', (markup, links) => expect(read(markup).links).toEqual(links));

  test('a self-closed script is whole only in XHTML', () => {
    const page = Buffer.from('<script src="x"/><a href="/next"/>');
    expect(readPage(page, 'html', 'application/xhtml+xml').links).toEqual(['/next']);
    expect(readPage(page, 'html', 'text/html').links).toEqual([]);
  });

  test('stop at the limit', () => {
    expect(read('<a href=x>'.repeat(MAX_LINKS_PER_PAGE + 1)).links).toHaveLength(MAX_LINKS_PER_PAGE);
  });

  test('plain text has none', () => {
    expect(readPage(Buffer.from('<a href=/x>'), 'text', 'text/plain').links).toEqual([]);
  });
});

test('a declarative shadow root has visible text, and a plain template has none', () => {
  const page =
    '<x-y><template shadowrootmode=open><style>p{}</style><p>Shown</p></template></x-y><template>Inert</template>';
  expect(htmlReader.text({ bytes: Buffer.from(page), charset: 'utf-8' })).toBe('Shown');
});

test('the first of each fact counts', () => {
  const page = `<html lang=" fr-CA "><!-- <base href=/no/> --><base target=x><base href=/docs/><base href=/late/>
    <svg><title>Icon</title></svg><title> Thé\n &amp; a\0b </title><title>Second</title>
    <meta name=Description content="One  two"><meta name=description content=Three>
    <link rel=canonical href=/c><link rel=canonical href=/d>`;
  const facts = { language: 'fr-CA', base: '/docs/', title: 'Thé & a\ufffdb', description: 'One two', canonical: '/c' };
  expect(read(page)).toMatchObject(facts);
});

test('a long title is cut to a storable one', () => {
  const kept = 'x'.repeat(MAX_TITLE_LENGTH - 1);
  expect(read(`<title>${kept}😀😀`).title).toBe(`${kept}\ufffd`);
});

test.each([
  ['<meta name=ROBOTS content="NOFOLLOW">', false, true],
  ['<meta name=treadlight content="noindex follow"><meta name=robots content=index>', true, false],
  ['<meta name=robots content=none>', true, true],
  ['<meta name=robots content="max-image-preview: none">', false, false],
  ['<meta name=otherbot content=none>', false, false],
])('robots meta: %s', (markup, noindex, nofollow) => expect(read(markup)).toMatchObject({ noindex, nofollow }));

test.each([
  [['NoIndex, nofollow'], true, true],
  [['otherbot: noindex, nofollow'], false, false],
  [['otherbot: noindex', 'nofollow'], false, true],
  [['otherbot: nofollow, Treadlight: noindex'], true, false],
  [['treadlight: none'], true, true],
  [['max-image-preview:none, nofollow'], false, true],
  [['unavailable_after: Friday, 25 Jun 2030 15:00:00 PST, noindex'], true, false],
])('X-Robots-Tag: %j', (values, noindex, nofollow) => expect(robotsDirectives(values)).toEqual({ noindex, nofollow }));

const MENU = '<header><nav><a href=/>Home</a> <a href=/shop>Shop</a> <a href=/about>About us</a></nav></header>';
const FOOTER = '<footer>All rights reserved by the Example Company. <a href=/terms>Terms</a></footer>';

test.each([
  ['<div id=root></div><script src=app.js></script>', true],
  ['<noscript>This site does not work without <a href=/how>scripts</a> on.</noscript>Loading…<script></script>', true],
  ['<p>Please turn on JavaScript in your browser to use this application.<script type=module></script>', true],
  ['<p>A short page, but one with something to say.<script src=count.js></script>', false],
  ['<a href=/next>next</a><script src=count.js></script>', false],
  ['<script type=application/ld+json>{}</script>', false],
  ['', false],
  [`${MENU}<div>Loading…</div>${FOOTER}<script src=app.js></script>`, true],
  [`${MENU}<div>Loading…</div>${FOOTER}`, false],
  [`${MENU}<div class=view></div>${FOOTER}<script src=app.js></script>`, true],
  ['<div><a href=/>Home</a> <a href=/shop>Shop</a></div><h1>Shop</h1><p>Loading products...<script></script>', true],
  [`${MENU}<h1>Produkte</h1><p>Wird geladen…</p><script></script>`, true],
  [`${MENU}<h1>Shop</h1><div class=a id="root"> <div class=spinner></div> </div><script></script>`, true],
  [`${MENU}<h1>Shop</h1><app-root></app-root><script></script>`, true],
  [`${MENU}<h1>Shop</h1><ul><li>{{ item.name }}</ul><script></script>`, true],
  [`${MENU}<h1>Quotes</h1><script>for (const q of quotes) document.write(q)</script>`, true],
  [`${MENU}<h1>Contact</h1><div id=rooted></div><p>Call 555 0100.${FOOTER}<script></script>`, false],
  [`${MENU}<h1>Loading a van</h1><p>Put the heavy boxes in first.${FOOTER}<script></script>`, false],
  [
    `${'<p>A long page may have a part that is drawn later, such as its comments.'.repeat(20)}<p>Loading…<script></script>`,
    false,
  ],
])('needs script: %s', (markup, needsScript) => expect(read(markup).needsScript).toBe(needsScript));

test.each([
  ['<title>T</title><h1> One </h1>\n<p>t<b>w</b>o \n\t &lt; three<br>four</p>', 'One\ntwo < three\nfour'],
  ['a<script>b</script><style>c</style><template>d</template><svg><desc>e</desc><text>f</text></svg>\0', 'af'],
  ['<pre>a\n  b</pre>c\nd<table><td>1<td>2</table>', 'a\nb\nc d\n1\n2'],
])('visible text: %s', (markup, text) =>
  expect(htmlReader.text({ bytes: Buffer.from(markup), charset: 'utf-8' })).toBe(text),
);

test('plain text keeps its lines and its markup', () => {
  expect(textReader.text({ bytes: Buffer.from('a  <b> &amp;\r\n\r\nc\0'), charset: 'utf-8' })).toBe('a <b> &amp;\nc');
});

test('no bytes make the reader throw or give text that cannot be stored', () => {
  const markup = ['<a href="', '">', '<title>', '</title>', '&#xD800;', '&#0;', '<svg>', '<meta content=charset>'];
  const piece = fc.oneof(fc.uint8Array({ maxLength: 8 }), fc.constantFrom(...markup.map((text) => Buffer.from(text))));
  const label = fc.constantFrom('utf-8', 'utf-16', 'utf-16be', 'sjis', 'iso-2022-jp', 'gb18030', 'iso-2022-kr', '?');
  const survives = (pieces, charset, kind) => {
    const body = Buffer.concat(pieces);
    const page = readPage(body, kind, `text/html; charset=${charset}`);
    const text = [
      page.title,
      ...page.links,
      (kind === 'html' ? htmlReader : textReader).text({ bytes: body, charset: page.charset }),
    ].join();
    expect(storableText(text)).toBe(text);
  };
  fc.assert(fc.property(fc.array(piece), label, fc.constantFrom('html', 'text'), survives), { seed: 3, numRuns: 2000 });
});

// A megabyte of any of these would take a quadratic reader hours.
test.each([
  ...['<', '<!-->', '&a', '&nGt;', '<svg>', '<svg></b>', '<nav>x</nav>', '<a>x', '<title></title>'].map((unit) => [
    '',
    unit,
  ]),
  ...['<!--', '<!--<script>', '</scrip', '<!---->'].map((unit) => ['<script>', unit]),
  ['<!--', '>-'],
  ['<a ', 'x=y '],
  ['&', 'a'],
  ['&#', '9'],
  ['<svg>', '<![CDATA[]]>'],
  ['<textarea>', '<'],
  ['<meta http-equiv=refresh content="0', ' '],
  ['<meta http-equiv=refresh content="', '1'],
  ['<meta name=robots content=":', ' '],
])('reads to the end of %s then %s repeated', (start, unit) => {
  const page = `<a href=/first></a>${start}${unit.repeat(1e6 / unit.length)}">`;
  expect(readPage(Buffer.from(page), 'html', null).links).toContain('/first');
});
