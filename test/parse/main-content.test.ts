import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { toMarkdown } from '../../src/parse/markdown/markdown.ts';

const md = (html) => toMarkdown(html, 'https://a.test/page').trimEnd();
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at)).join('');
const links = (...labels) => `<ul>${labels.map((label, at) => `<li><a href="/${at}">${label}</a>`).join('')}</ul>`;

const STORY = [
  'The harbour board voted on Tuesday to rebuild the north quay, which has been closed since a storm tore away its outer wall in January.',
  'Work will begin in the spring, and is expected to take two years. Until then, fishing boats will land their catch at the ferry pier.',
  '“We have waited long enough,” said the harbour master, who has asked for repairs in each of her last five reports to the board.',
  'The town will pay a third of the cost, and the rest will come from a national fund for coastal defences, according to the minutes.',
  'Some owners fear that fees will rise once the quay reopens, although the board says that it has no such plan for the coming years.',
];
const paragraphs = (texts) => texts.map((text) => `<p>${text}</p>`).join('');

/** A page of a designed site, with enough classes that the model chooses its content. */
const site = (content) => `<title>Board votes to rebuild the quay | Coast Post</title>
  <div class="cookie-consent"><p class="cookie-text">We use cookies to improve your experience. By continuing to browse, you accept our privacy policy.</p></div>
  <div class="site-header"><div class="logo"><a href="/">Coast Post</a></div><div class="top-menu">${links('News', 'Sport', 'Weather', 'Contact')}</div></div>
  <div class="page"><div class="container"><div class="row"><div class="col-8">${content}</div>
  <div class="col-4 sidebar"><div class="widget popular"><h3 class="widget-title">Most read</h3>${links('Ferry times change again', 'Seal pup rescued', 'New lifeboat named')}</div>
  <div class="newsletter"><p class="newsletter-text">Sign up for our newsletter, and get the latest news delivered to your inbox every morning.</p></div></div></div></div></div>
  <div class="site-footer"><div class="footer-inner"><div class="footer-links">${links('Privacy', 'Terms', 'Careers')}</div>
  <div class="footer-social">${links('Facebook', 'Instagram')}</div><div class="footer-bottom"><p class="copyright">© Coast Post. All rights reserved.</p></div></div></div>`;
const BOILERPLATE = /cookies|Sport|Most read|Seal pup|newsletter|Careers|Facebook|rights reserved/;
const article = (body) =>
  `<article class="post"><h1 class="entry-title">Board votes to rebuild the quay</h1><div class="entry-content">${body}</div></article>`;

describe('a designed page', () => {
  test('an article loses the teasers and comments around it', () => {
    const teaser = (at) =>
      `<div class="card"><h3><a href="/t${at}">Another story, number ${at}</a></h3><p class="excerpt">A teaser that runs on for a line or so, and then breaks off before…</p></div>`;
    const comment = (at) =>
      `<li class="comment"><div class="comment-author">Reader ${at} says:</div><div class="comment-body"><p>Thanks for this, I really hope that they get it done in time for the regatta!</p></div><a class="reply" href="#r">Reply</a>`;
    const after = `<div class="related-posts"><h2>Related articles</h2>${times(3, teaser)}</div><div id="comments"><h2>3 comments</h2><ol class="comment-list">${times(3, comment)}</ol></div>`;
    expect(md(site(article(paragraphs(STORY)) + after))).toBe(
      ['# Board votes to rebuild the quay', ...STORY].join('\n\n'),
    );
  });

  test('the text keeps its headings, code, tables, lists, pictures and notes', () => {
    const parts =
      '<h2>Costs</h2><table><tr><th>Year<th>Sum<tr><td>1<td>40</table><pre>ls</pre>' +
      '<ul><li>The outer wall, which will be a metre higher than before.<li><a href="/steps">Steps</a></ul>' +
      '<figure><img src="/quay.jpg" alt="Quay"><figcaption class="credit">Photo: Agency</figcaption></figure>';
    const note = '<div class="footnotes"><ol><li id="n1"><a href="/minutes">Minutes</a></ol></div>';
    const body = `${paragraphs(STORY.slice(0, 3))}${parts}<p>${STORY[3]}<sup><a href="#n1">1</a></sup></p><p>${STORY[4]}</p>`;
    const markdown = md(site(article(body) + note));
    for (const part of ['## Costs', '| 1 | 40 |', '```\nls\n```', '- [Steps]', '![Quay]', '[^1]: [Minutes]']) {
      expect(markdown).toContain(part);
    }
    expect(markdown).not.toMatch(BOILERPLATE);
  });

  test('a thread keeps every post', () => {
    const post = (text, at) =>
      `<div class="message"><div class="message-user"><a href="/u${at}">sailor${at}</a><div class="user-stats">Posts: 12${at}</div></div><div class="message-body"><p>${text}</p></div></div>`;
    const markdown = md(
      site(`<h1>Board votes to rebuild the quay</h1><div class="thread">${STORY.map(post).join('')}</div>`),
    );
    for (const text of STORY) expect(markdown).toContain(text);
    expect(markdown).not.toMatch(BOILERPLATE);
  });

  test('a listing keeps every item', () => {
    const item = (at) =>
      `<div class="product-card"><img src="/${at}.jpg" alt=""><h3 class="product-title"><a href="/p${at}">Mooring rope, ${at + 10} metres</a></h3><div class="price">£${at + 20}.00</div></div>`;
    const markdown = md(site(`<main><h1>Ropes</h1><div class="product-grid">${times(12, item)}</div></main>`));
    expect(markdown.match(/Mooring rope/g)).toHaveLength(12);
    expect(markdown.match(/£/g)).toHaveLength(12);
    expect(markdown).not.toMatch(BOILERPLATE);
  });

  test('an index keeps its links', () => {
    const markdown = md(
      site(`<main><h1>Index</h1><ul>${times(40, (at) => `<li><a href="/w${at}">word ${at}</a>`)}</ul></main>`),
    );
    expect(markdown.match(/\[word \d+\]/g)).toHaveLength(40);
    expect(markdown).not.toMatch(BOILERPLATE);
  });

  test('an API reference keeps every signature', () => {
    const method = (at) => `<div class="impl"><h3><code>fn knot_${at}(&amp;self) -> Rope</code></h3></div>`;
    const markdown = md(
      site(
        `<main><h1>Rope</h1><div class="docblock">${paragraphs(STORY)}</div><div class="list">${times(20, method)}</div></main>`,
      ),
    );
    expect(markdown.match(/fn knot_/g)).toHaveLength(20);
    expect(markdown).not.toMatch(BOILERPLATE);
  });

  test('a stray CDATA marker hides nothing', () => {
    expect(md(`<![CDATA[ <div id="top"></div>${site(article(paragraphs(STORY)))}`)).toContain(STORY[4]);
  });

  test('a short page keeps its one line', () => {
    expect(md(site('<main><h1>Closed</h1><p>The office is closed today.</p></main>'))).toBe(
      '# Closed\n\nThe office is closed today.',
    );
  });

  test('a short page with no landmarks keeps its address', () => {
    const lines = [STORY[0], '12 Quay Street', 'Phone 01234 567890', 'Email us at a@b.test'];
    expect(md(site(`<div>${lines.map((line) => `<div>${line}</div>`).join('')}</div>`))).toBe(lines.join('\n\n'));
  });

  test('an article is found where no name says what is what', () => {
    let count = 0;
    const html = site(article(paragraphs(STORY)))
      .replace(/class="[^"]*"/g, () => `class="x${count++}"`)
      .replaceAll('article', 'div');
    for (const text of STORY) expect(md(html)).toContain(text);
    expect(md(html)).not.toMatch(/Sport|Careers/);
  });

  test('a menu that is never closed does not take the text with it', () => {
    const markdown = md(site(`<nav>${links('Back')}${article(paragraphs(STORY))}`));
    for (const text of STORY) expect(markdown).toContain(text);
  });

  test('a text in another script is found too', () => {
    const text =
      '港の委員会は火曜日、一月の嵐で外壁が崩れて以来閉鎖されている北の岸壁を、再建することを決めた。工事は春に始まり、二年かかる見込みだ。';
    const markdown = md(site(article(times(4, (at) => `<p>${at}${text}</p>`))));
    expect(markdown.split(text)).toHaveLength(5);
    expect(markdown).not.toMatch(BOILERPLATE);
  });

  test('a page with no text keeps its pictures', () => {
    expect(md(times(30, (at) => `<div class="c${at}"><img src="/${at}.png"></div>`)).match(/!\[/g)).toHaveLength(30);
  });
});

describe('a plain page', () => {
  test.each([
    [
      'the replies to a long post',
      `<article><h1>Quay</h1>${paragraphs(STORY)}</article><article><p>That is good news for all of us.</article>`,
    ],
    [
      'the rest of a split article',
      `<div class="article-body">${paragraphs(STORY)}</div><div><p>That is good news for all of us.</div>`,
    ],
    [
      'a note that is mostly a link',
      `<main>${paragraphs(STORY)}<aside class="footnote"><p><a href="/n">That is good news</a></aside></main>`,
    ],
  ])('keeps %s', (_, html) => {
    expect(md(html)).toContain(STORY[0]);
    expect(md(html)).toContain('That is good news');
  });
});

const MANUAL = '/usr/share/doc/python3.11/html';
describe.skipIf(!existsSync(MANUAL))("Python's manual", () => {
  test.each([
    'library/datetime',
    'library/index',
    'library/text',
    'tutorial/introduction',
    'reference/grammar',
    'genindex-Q',
  ])('%s keeps all that is in its main element', (name) => {
    const html = readFileSync(`${MANUAL}/${name}.html`, 'utf8');
    expect(md(html)).toBe(toMarkdown(html, 'https://a.test/page', { selector: '[role=main]' }).trimEnd());
  });
});
