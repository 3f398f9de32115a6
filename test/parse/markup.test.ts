import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { findMedia } from '../../src/parse/dom/embedded.ts';
import { toMarkdown } from '../../src/parse/markdown/markdown.ts';

const PAGE = 'https://a.test/p';
/** With a selector, so that these cases do not depend on the choice of main content. */
const md = (html, options) => toMarkdown(`<body>${html}`, PAGE, { selector: 'body', ...options }).trimEnd();
const cases = (name, table) =>
  describe(name, () => test.each(table)('%j', (html, expected) => expect(md(html)).toBe(expected)));
const fenced = (code, language = '') => `\`\`\`${language}\n${code}\n\`\`\``;
const tex = String.raw;

cases('text', [
  ['H<sub>2</sub>O', 'H<sub>2</sub>O'],
  [
    '10<span style="vertical-align: super">3</span> <span style=text-decoration:line-through>9</span>',
    '10<sup>3</sup> ~~9~~',
  ],
  ['<img src=data:, alt=A><noscript><img src=/a.jpg alt=A></noscript>', '![A](https://a.test/a.jpg)'],
  ['<div role=heading aria-level=3>Fares</div>', '### Fares'],
  ['<img src=/img/placeholder.png data-srcset="/a.jpg 2x">', '![](https://a.test/a.jpg)'],
  [
    '<img src=/p.gif width=1 height=1 data-original=/a.jpg><img src=/count width=1 height=1>',
    '![](https://a.test/a.jpg)',
  ],
  ['彼は<b>「東」</b>と', '彼は「**東**」と'],
  ['<b>Note:</b>text <b>Note:</b> text', '**Note**:text **Note:** text'],
  ['<b><i>s</i></b>pring &amp;c &copy <a href="/?a&copy=1">x</a>', '***s***pring &c © [x](https://a.test/?a&copy=1)'],
  ['a<i><code>b</code></i>c', 'a<em>`b`</em>c'],
  ['<ruby>漢<rp>(<rt>かん<rp>)</rp>字<rt>じ</ruby>を', '漢字(かんじ)を'],
  ['<b style="display: block">1</b><span class=d-block>2</span>3', '**1**  \n2  \n3'],
  ['<div style=display:flex><span>1</span><span>2</span></div>', '1 2'],
  ['<ol><li>a<li value=7>b<li>c</ol>', '1. a\n7) b\n8) c'],
  ['<ol reversed> <li>a<li>b<li>c</ol>', '3. a\n2) b\n1. c'],
  ['<ol type=a start=26><li>x<li>y</ol><ol type=I start=4><li>z</ol>', '- z. x\n- aa. y\n\n- IV. z'],
  [
    '<img src=/blank.gif data-lazy=true data-lazy-src=/a.jpg><noscript><img src=/a.jpg></noscript>',
    '![](https://a.test/a.jpg)',
  ],
  ['<picture><source data-srcset="/a.webp 2x"><img alt=A></picture>', '![A](https://a.test/a.webp)'],
]);

cases('formulas', [
  [
    '<math><mfrac><mn>3</mn><msqrt><mi>x</mi></msqrt></mfrac><mo>+</mo><msup><mn>10</mn><mn>3</mn></msup></math>',
    tex`$\frac{3}{\sqrt{x}}+{10}^{3}$`,
  ],
  [
    '<math><mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr></mtable></math>',
    tex`$\begin{matrix}1 & 2\end{matrix}$`,
  ],
  ['<p>So <math display=block alttext="a_1"></math> holds', 'So\n\n$$a_1$$\n\nholds'],
  [
    '<span class=katex><math><annotation encoding=application/x-tex>e^x</annotation></math><span aria-hidden=true>ex</span></span>',
    '$e^x$',
  ],
  ['<span class=MathJax_Preview>x2</span><span class=MathJax>x2</span><script type=math/tex>x^2</script>', '$x^2$'],
  ['<mjx-container><svg></svg><mjx-assistive-mml><math><mi>y</mi></math></mjx-assistive-mml></mjx-container>', '$y$'],
  [
    tex`<span class=mwe-math-element><span style=display:none><math alttext="{\displaystyle n!}"></math></span><img src=/n alt=n></span>`,
    '$n!$',
  ],
  [tex`Let \(a_i * b\), $\alpha_1$ and \[x = 1\] *`, tex`Let $a_i * b$, $\alpha_1$ and $$x = 1$$ \*`],
  [tex`$5 or *$6, and \( or \) in a pattern`, tex`$5 or \*$6, and \\( or \\) in a pattern`],
  ['<div class=math><p><img src=/m.png alt=a_1></p></div>', '$$a_1$$'],
  ['On $[0, 1]$ only', 'On $[0, 1]$ only'],
  ['$$a^2 &lt;img src=x> [b](c)$$', '$$a^2 < img src=x> [b] (c)$$'],
  ['<div class=math><p>Sums</p><math><mn>1</mn></math></div>', 'Sums\n\n$1$'],
]);

cases('code', [
  [
    '<pre><span class=line><span class=ln>1</span>a\n</span><span class=line><span style=user-select:none>2</span>b</span></pre>',
    fenced('a\nb'),
  ],
  [
    '<pre><span class=line>a</span><span class=line></span><span class=line>  b</span><button>Copy</button></pre>',
    fenced('a\n\n  b'),
  ],
  ['<pre><span class=line>a</span>\n<span class=line></span>\n<span class=line>b</span></pre>', fenced('a\n\nb')],
  ['<pre><div>a</div><div><br></div><div>b</div></pre>', fenced('a\n\nb')],
  ['<pre class=line-numbers><code>1\n2</code></pre>', fenced('1\n2')],
  ['<table><tr><td><pre>7\n8</pre><td><pre><code class=language-c>a\nb</code></pre></table>', fenced('a\nb', 'c')],
  ['<div><pre>1\n2</pre><pre>a\nb</pre><ul class=pre-numbering><li>1<li>2</ul></div>', fenced('a\nb')],
  [
    '<table><tr><td class=blob-num><td class=blob-code>if a:<tr><td class=blob-num><td class=blob-code>\n<tr><td class=blob-num><td class=blob-code>  b</table>',
    fenced('if a:\n\n  b'),
  ],
  ['<div class=code>\n<div class=line>if a:</div>\n<div class=line>&nbsp; b</div>\n</div>', fenced('if a:\n  b')],
  ['<div><code>a<br>\n&nbsp; b</code></div><p>Run <code>a\nb</code>', `${fenced('a\n  b')}\n\nRun \`a b\``],
  [
    '<table><tr><th>A<th>B<tr><td>x<td><pre>if a:\n  b | c</pre></table>',
    '| A | B |\n| --- | --- |\n| x | `if a:`<br>`  b \\| c` |',
  ],
  ['<p><code>f(a,\nb)</code>', '`f(a, b)`'],
  [
    '<pre><span class=code__line-number>1</span>a\n<span class=LineNumber_x1>2</span><span class=inline-number>5</span></pre>',
    fenced('a\n5'),
  ],
  [
    '<dl><dt id=index-f>Function: <em>int</em> <b>f</b> (char *<var>s</var>)<dt id=index-0>Note: on <em>f</em></dl>',
    '`Function: int f (char *s)`\n\nNote: on *f*',
  ],
  ['<p class=func_signature><code>abs</code> ( <em>x</em> )', '`abs ( x )`'],
  ['<div class=gutter>Parking</div>', 'Parking'],
  [
    '<dl><dt class="sig py"><em>class </em>A(<em>*a</em>)<a href=/s>[source]</a><a class=headerlink href=#A>¶</a><dd>An A.</dl>',
    '`class A(*a)`\n\nAn A.',
  ],
  ['<h4 class=code-header>pub fn <a href=#len>len</a>(&amp;self)</h4>', '#### `pub fn len(&self)`'],
  ['<div class=sig>Happy <i>sailing</i></div>', 'Happy *sailing*'],
]);

cases('tables', [
  [
    '<div role=table><div role=row><span role=columnheader>a</span><span role=columnheader>b</span></div><div role=row><span role=cell>1</span><span role=cell>2</span></div></div>',
    '| a | b |\n| --- | --- |\n| 1 | 2 |',
  ],
  [
    '<table><tfoot><tr><td>3<td>4<tbody><tr><td>1<td>2<thead><tr><td>a<td>b</table>',
    '| a | b |\n| --- | --- |\n| 1 | 2 |\n| 3 | 4 |',
  ],
  ['<table><tr><th>a<th>b<tr><td style=visibility:hidden>1<td>2</table>', '| a | b |\n| --- | --- |\n|  | 2 |'],
  [
    '<table><tr><th>a<th>b<tr><td>1<td><table><tr><th>x<th>y<tr><td>2<td>3<tr><td>4<td>5</table></table>',
    '| a | b |\n| --- | --- |\n| 1 | x: 2; y: 3<br>x: 4; y: 5 |',
  ],
  ['<table><tr><td>Side<td><table><tr><th>a<th>b</table></table>', 'Side\n\n| a | b |\n| --- | --- |'],
]);

const ARTICLE = 'The ferry leaves the north quay on the hour, and returns at half past. '.repeat(2).trim();
cases('hidden content', [
  ['<span aria-hidden=true>$5<sup>99</sup></span> <span class=sr-only>$5.99</span>', '$5.99'],
  ['<span aria-hidden=true>4.5 of 5</span><span aria-hidden=true class=x>search</span>', '4.5 of 5'],
  ['<span class=unknown>Price $5</span><span aria-hidden=true>$5</span>', 'Price $5'],
  ['Docs<span class=sr-only>(opens a tab)</span><span aria-hidden=true>↗</span>', 'Docs'],
  [
    '<table><tr><th>a<th>b<tr><td>x<td><svg></svg><span class=sr-only>Yes</span></table>',
    '| a | b |\n| --- | --- |\n| x | Yes |',
  ],
  [
    '<p>Press <button>Save</button> now.<p><button>Share</button><button><img src=/x.svg alt=Close></button>',
    'Press Save now.',
  ],
  ['<button><img src=/map.png alt=Map></button>', '![Map](https://a.test/map.png)'],
  [
    '<button aria-expanded=false aria-controls=a>Why?</button><hr><div id=a hidden>Because.</div>',
    'Why?\n\n---\n\nBecause.',
  ],
  [
    '<h3>Why?</h3><div style=display:none>Because.</div><div class=faq-body hidden>Also.</div>',
    '### Why?\n\nBecause.\n\nAlso.',
  ],
  ['<button aria-expanded=false>More</button><ul hidden><li><a href=/a>Shop</a></ul><div hidden>Sent</div>', 'More'],
  [`<div style=visibility:hidden><h1>Ferry</h1><p>${ARTICLE}</div>`, `# Ferry\n\n${ARTICLE}`],
  [`Hello<div hidden class=cookie-policy><p>${ARTICLE}</div>`, 'Hello'],
  ['<button>Why?</button><div hidden>So.</div><dl><dt>Dogs<dd hidden>Free.</dl>', 'Why?\n\nSo.\n\nDogs\n\nFree.'],
  [`<p>So <span id=more hidden>${ARTICLE}</span><span class=more hidden>Show less</span>`, `So ${ARTICLE}`],
  ['<audio src=/a.mp3>No audio here</audio>Listen', 'Listen'],
  [
    `<!--$?--><template id="B:0"></template><!--$-->Wait<!--/$-->ing<!--/$--><p>End</p>
     <div hidden id="S:1"><p>One</p><template id="P:2"></template></div><div hidden id="S:2"><p>Two</p></div>
     <script>$RS("S:2","P:2");$RC("B:0","S:1")</script>`,
    'One\n\nTwo\n\nEnd',
  ],
]);

cases('footnotes', [
  [
    '<p>A<sup id=r><a href=#n>1</a></sup>(b) c<sup><a href=#n>1</a></sup><ol><li id=n><p>One <a href=#r>↩</a><p>More<li>Unused</ol>',
    'A[^1]\\(b) c[^1]\n\n[^1]: One\n\n    More\n\n2. Unused',
  ],
  [
    '<p>A<a href=#n name=r>[i]</a><a href=#m name=s>[2]</a><p><a href=#s name=m>[2]</a> Two',
    'A[\\[i\\]](https://a.test/p#n)[^2]\n\n[^2]: Two',
  ],
  ['<p>A<a role=doc-noteref href=#n>*</a><dl><dt id=n>*</dt> <dd>Star</dl>', 'A[^∗]\n\n[^∗]: Star'],
  [
    '<p>A<sup><a href=#a>1</a></sup><p id=a>1. First<p>B<sup><a href=#b>1</a></sup><p id=b><sup>1</sup> Second',
    'A[^1]\n\n[^1]: First\n\nB[^1-2]\n\n[^1-2]: Second',
  ],
  ['<p>A<sup><a href=#h>1</a></sup><h2 id=h>Terms</h2>', 'A<sup>[1](https://a.test/p#h)</sup>\n\n## Terms'],
]);

test('a note outside the content follows it, unless it is omitted', () => {
  const html = '<main>A<sup><a href=#n>1</a></sup></main><footer><p id=n>Note</footer>';
  expect(md(html, { selector: 'main' })).toBe('A[^1]\n\n[^1]: Note');
  expect(md(html, { selector: 'main', omit: 'footer', linkTargets: false })).toBe('A<sup>1</sup>');
});

test('omitted cells keep their place, and links can lose their targets', () => {
  const html = '<table><tr><th>a<th>b<tr><td class=x>1<td><a href=/l><img src=/i alt=Pic> two</a></table><p class=x>3';
  expect(md(html, { omit: '.x', linkTargets: false })).toBe('| a | b |\n| --- | --- |\n|  | Pic two |');
});

test('a lazy image is found as media too', () => {
  expect(findMedia('<img data-original=/a.jpg data-lazy=1>', PAGE, ['images'])).toMatchObject([
    { url: 'https://a.test/a.jpg' },
  ]);
});

const datetime = '/usr/share/doc/python3.11/html/library/datetime.html';
test.skipIf(!existsSync(datetime))("Python's datetime page has its signatures as code, and every footnote", () => {
  const markdown = toMarkdown(readFileSync(datetime, 'utf8'), PAGE);
  expect(markdown).toContain('\n`classmethod date.fromtimestamp(timestamp)`\n');
  expect(markdown.match(/^\[\^\d\]: \w+/gm)).toEqual(['[^1]: If', '[^2]: This', '[^3]: See', '[^4]: Passing']);
});

test.each([
  tex`\(`,
  tex`\[`,
  '$a',
  tex`\begin{align}`,
  '<sup><a href=#a>1</a></sup><p id=a>',
  '<div hidden class=faq>a',
  '<div class=code>',
  '<span class=math>',
  '<!--$?-->',
])('a flood of %s is written to its end', (piece) => expect(md(`${piece.repeat(3000)}<p>end`)).toContain('end'));
