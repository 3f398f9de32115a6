import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { anchorsOf } from '../../src/parse/dom/anchors.ts';
import { findAssets, findMedia } from '../../src/parse/dom/embedded.ts';
import { extractFields, parseField } from '../../src/parse/dom/fields.ts';
import { jsonLd } from '../../src/parse/dom/json-ld.ts';
import { toMarkdown } from '../../src/parse/markdown/markdown.ts';

const PAGE = 'https://a.test/d/page';
const fields = (html, ...specs) => extractFields(html, PAGE, specs.map(parseField));

describe('fields', () => {
  test('an @ or = inside the selector is part of it', () => {
    expect(parseField('mail=a[href="mailto:a@b"]')).toEqual({
      name: 'mail',
      selector: 'a[href="mailto:a@b"]',
      attribute: null,
    });
  });

  test.each([
    '.price',
    '=a',
    'a[b=c]',
    'x=',
    'x=@href',
    'x=a[',
    'x=a:nope',
    'x=a >',
    'x=> a',
    'x=a::text',
    'x=a@',
    'x=//div',
  ])('refuses %j', (spec) =>
    expect(() => parseField(spec)).toThrow(expect.objectContaining({ code: 'invalid-usage' })),
  );

  test('takes the text or attribute of the first match', () => {
    const html = `<base href=/b/><meta property="og:image" content="i.png"><p class=price> 9 &euro;<br>net<script>x</script>
      <p class=price>10<a name=n></a><a href=next>go</a><table><tr><td>1<td>2</table>`;
    expect(
      fields(
        html,
        'price=.price',
        'image=meta[property="og:image"]@content',
        'link=a@href',
        'none=.x',
        'cell=table > tbody td:nth-child(2)',
      ),
    ).toEqual({ price: '9 € net', image: 'i.png', link: 'https://a.test/b/next', none: null, cell: '2' });
  });

  test('gives up on a quadratic selector instead of hanging', () => {
    expect(fields('<li>a'.repeat(100_000), 'last=li:nth-child(100000)', 'first=li')).toEqual({
      last: null,
      first: 'a',
    });
  });
});

test('jsonLd reads every usable block', () => {
  const blocks = [
    '{"a":"x\ny &amp;"};',
    '//<![CDATA[\n[{"b":1},{"c":2}]\n//]]>',
    '{broken',
    '['.repeat(9999) + ']'.repeat(9999),
  ];
  const html = `${blocks.map((block) => `<script type="application/LD+json">${block}</script>`).join('')}<script>{"d":1}</script>`;
  expect(jsonLd(html)).toEqual([{ a: 'x y &amp;' }, { b: 1 }, { c: 2 }]);
});

test('anchorsOf gives absolute web links with their text', () => {
  const html = `<a href="x?a=1&amp;b=2#f"> One\n<b>two</b><a href=/i><img alt=Logo></a><a href=/i><img alt=Logo></a>
    <a href=mailto:a@b>m</a><a href=#top>t</a><a href="http://[">bad</a><!-- <a href=c> --><a href=/l aria-label=Label></a>
    <area href=/m alt=Map><base href=//b.test/e/>`;
  expect(anchorsOf(html, PAGE)).toEqual([
    { url: 'https://b.test/e/x?a=1&b=2', text: 'One two' },
    { url: 'https://b.test/i', text: 'Logo' },
    { url: 'https://b.test/l', text: 'Label' },
    { url: 'https://b.test/m', text: 'Map' },
  ]);
});

describe('embedded files', () => {
  const html = `<meta property=og:image content=/og><meta property=og:image:alt content=Shared>
    <link rel=stylesheet href=/css><link rel=canonical href=/self><link rel=next href=/no><script src=/js>'<img src=/no>'</script>
    <figure><picture><source srcset="/w,1 1x,/w2 2x"><img src=/img alt=Cat></picture><figcaption>A <b>cat</b></figcaption></figure>
    <img src="data:image/gif;base64,AA" data-src=/lazy><img src=""><img src=/img>
    <video src=/v poster=/poster title=Film><source src=/v2><track src=/vtt></video><audio><source src=/a></audio>`;
  const found = (...kinds) =>
    findMedia(html, PAGE, kinds).map((item) => [new URL(item.url).pathname, item.kind, item.alt, item.caption]);

  test('findMedia gives the wanted kinds with their tags', () => {
    expect(found('images')).toEqual([
      ['/og', 'images', 'Shared', null],
      ['/w,1', 'images', 'Cat', 'A cat'],
      ['/w2', 'images', 'Cat', 'A cat'],
      ['/img', 'images', 'Cat', 'A cat'],
      ['/lazy', 'images', null, null],
      ['/poster', 'images', 'Film', null],
    ]);
    expect(found('video', 'audio')).toEqual([
      ['/v', 'video', 'Film', null],
      ['/v2', 'video', 'Film', null],
      ['/a', 'audio', null, null],
    ]);
  });

  test('findAssets adds scripts, stylesheets and the canonical link', () => {
    const paths = findAssets(html, PAGE).map((url) => new URL(url).pathname);
    expect(paths.join(' ')).toBe('/og /css /self /js /w,1 /w2 /img /lazy /v /poster /v2 /vtt /a');
  });
});

test('any soup of tags gives only absolute links and well-formed text', () => {
  const tags = 'a p b ul li table tr td pre h1 svg script figure figcaption video picture main nav base img'.split(' ');
  const piece = fc.oneof(
    fc.constantFrom(...tags.flatMap((tag) => [`<${tag}>`, `</${tag}>`, `<${tag} href=x src=y />`])),
    fc.constantFrom('<!--', '&#0;', '&#x110000;', '\ud800', '\0', '<', '"', 'word '),
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 60, size: 'max' }), (pieces) => {
      const html = pieces.join('');
      expect(toMarkdown(html, PAGE)).not.toMatch(/[\0\p{Surrogate}]/u);
      for (const url of [...findAssets(html, PAGE), ...anchorsOf(html, PAGE).map((anchor) => anchor.url)]) {
        expect(url).toMatch(/^https:\/\/a\.test\//);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

describe('templates', () => {
  const inert = '<template><base href=/x/><a class=v href=/inert>{{v}}</a><img src=/inert.png></template>';
  const html = `${inert}<x-card><template shadowrootmode=open>${inert}<a class=v href=live>Live</a><img src=/live.png></template></x-card>`;

  test('an inert one is no part of the page, and a shadow root is', () => {
    expect(anchorsOf(html, PAGE)).toEqual([{ url: 'https://a.test/d/live', text: 'Live' }]);
    expect(findAssets(html, PAGE)).toEqual(['https://a.test/live.png']);
    expect(fields(html, 'v=.v', 'card=x-card')).toEqual({ v: 'Live', card: 'Live' });
    expect(toMarkdown(html, PAGE)).toBe('[Live](https://a.test/d/live)![](https://a.test/live.png)\n');
  });

  test('a selector that names one sees into it', () => expect(fields(html, 'v=template .v')).toEqual({ v: '{{v}}' }));
});

test('an SVG anchor is a link', () => {
  const html = `<svg><text>Axis</text><a xlink:href=/n><text>North</text></a><a href=/s xlink:href=/no><text>South</text></a>
    <use xlink:href=/icons.svg#i /></svg><a xlink:href=/no>!</a>`;
  expect(anchorsOf(html, PAGE).map(({ url, text }) => `${url} ${text}`)).toEqual([
    'https://a.test/n North',
    'https://a.test/s South',
  ]);
  expect(toMarkdown(html, PAGE, { selector: 'svg' })).toContain('Axis');
  expect(fields(html, 'to=a@href')).toEqual({ to: 'https://a.test/n' });
  expect(toMarkdown(html, PAGE)).toBe('[North](https://a.test/n) [South](https://a.test/s) !\n');
});

test('a field is whole and is found, however many elements the page has', () => {
  const found = fields(`<div>${'<p>a'.repeat(200_010)}</div><b>late</b>`, 'all=div', 'late=b');
  expect(found).toEqual({ all: 'a '.repeat(200_010).trim(), late: 'late' });
});

test.each([
  [/links past the first 50,000/, (tell) => anchorsOf('<a href=x>'.repeat(50_001), PAGE, tell)],
  [/assets past the first 50,000/, (tell) => findMedia('<img src=x>'.repeat(50_001), PAGE, ['images'], tell)],
  [/a URL of more than 4,096/, (tell) => toMarkdown(`<a href=${'x'.repeat(5000)}>a`, PAGE, { onLimit: tell })],
  [/URLs past/, (tell) => anchorsOf(`<base href=/${'x'.repeat(4000)}/>${'<a href=x>'.repeat(4100)}`, PAGE, tell)],
  [/attributes past/, (tell) => anchorsOf(`<a ${[...Array(256).keys()].join(' ')} href=x>`, PAGE, tell)],
  [/JSON-LD/, (tell) => jsonLd(`<script type=application/ld+json>${'['.repeat(200)}${']'.repeat(200)}</script>`, tell)],
  [/too many steps/, (tell) => extractFields('<li>'.repeat(9000), PAGE, [parseField('x=li:nth-child(9000)')], tell)],
])('a limit says %s', (loss, read) => {
  const told = new Set();
  read((each) => told.add(each));
  expect([...told]).toEqual([expect.stringMatching(loss)]);
});

test('a cut label ends in an ellipsis, and a srcset is read to its end', () => {
  expect(anchorsOf(`<a href=x>${'y'.repeat(1001)}`, PAGE)[0].text).toBe(`${'y'.repeat(999)}…`);
  expect(findAssets(`<img srcset="${[...Array(40).keys()].join(', ')}">`, PAGE)).toHaveLength(40);
});
