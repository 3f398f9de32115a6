import { describe, expect, it } from 'vitest';
import { cssCharset, cssReferences, cssUrl } from '../../src/parse/css/references.ts';
import { findCssRequisites, findRequisites } from '../../src/parse/dom/requisites.ts';

const urlsIn = (css) => [...cssReferences(css)].map(({ url, isImport }) => (isImport ? `import ${url}` : url));

describe('references in CSS', () => {
  it.each([
    ['a{background:URL( a.png ),url("b c.png"),url(\'d)e.png\')}', ['a.png', 'b c.png', 'd)e.png']],
    ['@import "a.css" print;@IMPORT/**/url(b.css);@import\'c.css\'', ['import a.css', 'import b.css', 'import c.css']],
    ['/* url(a.png) */ a::after{content:"url(b.png)";x:my-url(c.png)} /* url(d.png)', []],
    ['a{b:url(a\\).png) url(\\61 \\62.png) url("c\\\nd\\".png")}', ['a).png', 'ab.png', 'cd".png']],
    ['a{b:image-set("a.avif" type("image/avif"),url(b.png) 2x,"c.png" 3x);content:"d"}', ['a.avif', 'b.png', 'c.png']],
    ['@namespace svg url(http://www.w3.org/2000/svg);a{b:url(a.png)}', ['a.png']],
    ['a{b:url(a b.png);c:url();content:"open\n;d:url(e.png)}', ['e.png']],
    ['.a\\"b{c:url(a.png)}d{e:url(b.png', ['a.png', 'b.png']],
  ])('reads %j', (css, urls) => expect(urlsIn(css)).toEqual(urls));

  it('gives positions at which another URL can be put', () => {
    const css = '@import "a.css";b{c:url( d.png ) no-repeat}';
    expect([...cssReferences(css)].map(({ start, end }) => css.slice(start, end))).toEqual(['"a.css"', 'url( d.png )']);
    const awkward = 'a"\\\n</style>1.png';
    expect(cssUrl(awkward)).not.toContain('<');
    expect(urlsIn(cssUrl(awkward))).toEqual([awkward]);
  });

  it.each(['url(', '"\\', 'url("', '/*', 'image-set(', 'url(\\'])('gets through a long run of %j', (piece) => {
    expect(urlsIn(`a{b:url(a.png)}${piece.repeat(300_000)}`)[0]).toBe('a.png');
  });

  it('takes the encoding from the header, or else from the first rule', () => {
    const body = Buffer.from('@charset "latin1";');
    expect(cssCharset(body, 'text/css; charset=Shift_JIS')).toBe('shift_jis');
    expect(cssCharset(body, 'text/css')).toBe('windows-1252');
    expect(cssCharset(Buffer.from('@charset "utf-16";'), null)).toBe('utf-8');
  });
});

describe('what a page needs to be shown', () => {
  it('is found in elements, attributes and styles', () => {
    const html = `<base href="/b/"><link rel=stylesheet href=1><link rel="shortcut icon" href=2><link rel=next href=no>
      <link rel=search href=no><link rel=search type="application/opensearchdescription+xml" href=3>
      <link rel=preload as=image imagesrcset="4 1x, 5 2x"><script src=6></script><style>a>b{c:url(7)}@import "8"</style>
      <body background=9><picture><source srcset="10 400w"><img src=11 srcset="11#x 2x"></picture><a href=no>a</a>
      <p style="background:url(&quot;12&quot;);filter:url(#own)"><input type=image src=13><img src="data:,no">
      <svg><use xlink:href="14#icon"/><use href="#own"/></svg><video src=15 poster=16></video>
      <template><img src=17></template><noscript><img src=18></noscript><iframe src=19></iframe>`;
    expect(findRequisites(html, 'http://a.test/')).toEqual(
      Array.from({ length: 19 }, (_, i) => ({ url: `http://a.test/b/${i + 1}`, isFrame: i === 18 })),
    );
  });

  it('is relative to the style sheet that names it', () => {
    const css = '@font-face{src:url(../f.eot?#iefix),url(data:font/woff;base64,AA),url(//b.test/f.woff)}';
    expect(findCssRequisites(css, 'http://a.test/css/a.css').map(({ url }) => url)).toEqual([
      'http://a.test/f.eot?',
      'http://b.test/f.woff',
    ]);
  });
});
