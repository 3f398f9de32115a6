import { expect, test } from 'vitest';
import { parseField } from '../../src/parse/dom/fields.ts';
import { extractItems } from '../../src/parse/dom/items.ts';

const read = (html, selector, specs, onLimit) =>
  extractItems(
    html,
    'https://a.test/',
    { selector, fields: specs.map(parseField), withHtml: false },
    onLimit,
  ).items.map(({ fields }) => Object.values(fields));

test.each([
  [
    'the item itself',
    '<a href=1>x</a><a href=2>y</a>',
    'a',
    ['u=a@href', 't=:scope'],
    [
      ['https://a.test/1', 'x'],
      ['https://a.test/2', 'y'],
    ],
  ],
  ['its own children', '<ul><li><ul><li><b>2</b></ul><b>1</b></ul>', 'li', ['b=:scope > b'], [['1'], ['2']]],
  [
    'what follows, up to the next',
    '<dl><dt>a<dd>1<dt>b<dt>c<dd>3</dl>',
    'dt',
    ['d=:scope ~ dd'],
    [['1'], [null], ['3']],
  ],
  ['the next row', '<table><tr class=t><td>a<tr><td><i>9</i></table>', '.t', ['i=:scope + tr i'], [['9']]],
  ['a selector that starts above it', '<main><p><b>1</b><p><b>2</b></main>', 'p', ['b=main p b'], [['1'], ['2']]],
])('a field can read %s', (_, html, selector, specs, expected) =>
  expect(read(html, selector, specs)).toEqual(expected),
);

test('an item that spans sections is one item', () => {
  const html = `<div><b>a</b>${'<p>'.repeat(200_010)}<i>z</i></div><div><i>y</i></div>`;
  expect(read(html, 'div', ['b=b', 'i=i'])).toEqual([
    ['a', 'z'],
    [null, 'y'],
  ]);
});

test('nested items cannot multiply a page without bound', () => {
  const losses = [];
  const query = { selector: 'div', fields: [], withHtml: true };
  const { items } = extractItems('<div>'.repeat(200) + 'x'.repeat(1e6), 'https://a.test/', query, (loss) =>
    losses.push(loss),
  );
  expect([items.length, losses]).toEqual([64, [expect.stringMatching(/items past the first/)]]);
});
