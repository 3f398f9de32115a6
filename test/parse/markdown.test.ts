import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { toMarkdown } from '../../src/parse/markdown/markdown.ts';

const md = (html, options) => toMarkdown(html, 'https://a.test/docs/page', options).trimEnd();
const PROSE = 'A sentence that belongs to the article and says something worth keeping. '.repeat(3).trim();
const MENU = '<a href=/1>Home</a> <a href=/2>Shop</a> <a href=/3>About</a>';

describe('formatting', () => {
  test.each([
    ['<h2>Title <a href="#t">¶</a></h2><p>one<p>two<br>three', '## Title\n\none\n\ntwo  \nthree'],
    ['<p><b> bold </b>and <em>it<i>alic</i></em> x<sup>2</sup>', '**bold** and *italic* x<sup>2</sup>'],
    ['<p><b>one</b><b>two</b>', '**onetwo**'],
    ['<a href="../x (1)">x</a> <a href="javascript:go()">y</a>', '[x](https://a.test/x%20%281%29) y'],
    ['<img src=i.png alt="a [b]"><base href="//cdn.test/b/">', '![a \\[b\\]](https://cdn.test/b/i.png)'],
    ['<a href=/c><h3>Card</h3><p>text</p></a>', '### [Card](https://a.test/c)\n\n[text](https://a.test/c)'],
    [
      '<ol start=9><li>a<ul><li>b</ul><li><p>c<pre>d\n\ne</pre></ol>',
      '9. a\n   - b\n10. c\n\n    ```\n    d\n\n    e\n    ```',
    ],
    ['<blockquote><p>a<p>b</blockquote>', '> a\n>\n> b'],
    ['<p><code>a`b</code> <code>*c*</code>', '`` a`b `` `*c*`'],
    ['<pre><code class="language-js">\n  a &lt; b\n```</code></pre>', '````js\n  a < b\n```\n````'],
    [
      '<div class="highlight-sh"><div><pre><span class=linenos>1</span>ls<br>pwd</pre></div></div>',
      '```sh\nls\npwd\n```',
    ],
    ['<pre><div>a</div><div>b</div></pre>', '```\na\nb\n```'],
    [
      '<p># no<p>1. no<p>&lt;script&gt; *x* snake_case a &lt; b',
      '\\# no\n\n1\\. no\n\n\\<script> \\*x\\* snake_case a < b',
    ],
    ['<p>Wow!<a href=/x>x</a>', 'Wow\\![x](https://a.test/x)'],
    ['<p>a\u001b[2J<script>b</script><span hidden>c</span><svg><title>d</title></svg>', 'a\ufffd\\[2J'],
    ['<table><tr><th>a<th>b<tr><td>x|y<td><p>1<p>2</table>', '| a | b |\n| --- | --- |\n| x\\|y | 1<br>2 |'],
    [
      '<table><caption>T</caption><tr><th colspan=2>a<th>b<tr><td rowspan=2>c<td>d<td>e<tr><td>f<td>g</table>',
      'T\n\n| a |  | b |\n| --- | --- | --- |\n| c | d | e |\n|  | f | g |',
    ],
    ['<table>Note<tr><th>a<th>b</th><div>stray</div></table>', 'Note stray\n\n| a | b |\n| --- | --- |'],
    ['', ''],
  ])('%j', (html, expected) => expect(md(html)).toBe(expected));
});

describe('main content', () => {
  const content = `<h1>Title</h1><p>${PROSE}</p>`;
  test.each([
    ['landmarks', `<header>Site</header><nav>${MENU}</nav><main>${content}</main><footer>Legal</footer>`],
    ['furniture inside main', `<main><nav>${MENU}</nav>${content}<div class="share-links">${MENU}</div></main>`],
    [
      'an article with its own header',
      `<p>Offer<article><header><h1>Title</h1></header><p>${PROSE}</article><aside>Ad</aside>`,
    ],
    ['named divs', `<div id=top>${MENU}</div><div id=content>${content}</div><div>Legal</div>`],
    ['a title outside the text', `<div>${MENU}</div><h1>Title</h1><div class=entry-content><p>${PROSE}</div>`],
    ['an article among teasers', `<article>${content}</article><article>Teaser</article>`],
    ['no hints', `<div>${MENU}</div><div>${content}</div><div>${MENU}</div>`],
    ['a layout table', `<table><tr><td>${MENU}<td>${content}</table>`],
    ['a misleading wrapper', `<div class="has-sidebar nav-open">${content}<div class=cookie-banner>Accept</div></div>`],
    ['a form around the page', `<head><title>T</title><form><nav>${MENU}</nav>${content}<button>Go</button></form>`],
  ])('%s', (_, html) => expect(md(html)).toBe(`# Title\n\n${PROSE}`));

  test('keeps the links of an index, and of a list that a heading introduces', () => {
    expect(md(`<div>${MENU}</div>`)).toContain('[Shop]');
    expect(md(`${content}<h2>See also</h2><ul><li>${MENU}</ul>`)).toContain('[Shop]');
  });

  test('keeps every article of a listing', () => {
    expect(md(`<article>one ${PROSE}</article><article>two ${PROSE}${PROSE}</article>`)).toMatch(/^one .*\n\ntwo /);
  });

  test('a selector overrides the choice, unless it matches nothing', () => {
    const html = `<nav>a</nav><main>b</main><nav>c</nav>`;
    expect(md(html, { selector: 'nav' })).toBe('a\n\nc');
    expect(md(html, { selector: '.absent' })).toBe('b');
    expect(() => md(html, { selector: 'a[' })).toThrow(/not a CSS selector/);
  });

  const jsonPage = '/usr/share/doc/python3.11/html/library/json.html';
  test.skipIf(!existsSync(jsonPage))("Python's json page keeps its code and tables, without navigation", () => {
    const markdown = md(readFileSync(jsonPage, 'utf8'));
    expect(markdown).toContain('```python3\n>>> import json\n');
    expect(markdown).toContain('| JSON | Python |\n| --- | --- |\n| object | dict |');
    expect(markdown).not.toMatch(/Navigation|Previous topic|Table of Contents|Report a Bug|Copyright|¶/);
  });
});

describe('hostile pages', () => {
  test.each(['<div>', '<b><i>', '<blockquote>', '<ul><li>', '<table><td>', '<a href=x><div>'])(
    '%s nested deeply',
    (tags) => {
      const markdown = md(`${tags.repeat(20_000)}<script>code</script>deep`);
      expect(markdown).toContain('deep');
      expect(markdown).not.toContain('code');
    },
  );

  test('a table that spans sections is one table with every row', () => {
    const rows = Array.from({ length: 12_000 }, (_, row) => Array.from({ length: 20 }, (_, cell) => row * 20 + cell));
    const cells = rows.map((row) => `<tr><td>${row.join('<td>')}`).join('');
    const lines = rows.toSpliced(1, 0, Array(20).fill('---')).map((row) => `| ${row.join(' | ')} |`);
    const html = `<nav>${MENU}</nav><main><table>${cells}</table><p><b>End</b></main><p>Legal`;
    expect(md(html)).toBe(`${lines.join('\n')}\n\n**End**`);
  });

  test('a list that spans sections keeps its numbers', () => {
    const lines = md(`<ol>${`<li>a${'<wbr>'.repeat(99)}`.repeat(2100)}</ol>`).split(/\n+/);
    expect(lines).toEqual(Array.from({ length: 2100 }, (_, i) => `${i + 1}. a`));
  });

  test('content is chosen across sections', () => {
    const html = `early${'<wbr>'.repeat(250_001)}<main>late<script>code</script></main><aside>side</aside>`;
    expect(md(html)).toBe('late');
    expect(md(html, { selector: 'aside' })).toBe('side');
  });

  test('spans do not multiply the size of a page', () => {
    const html = `<table><td colspan=999999 rowspan=999999>a<td>b${'<tr><td>c'.repeat(1000)}`;
    expect(md(html).length).toBeLessThan(html.length * 30);
  });
});
